import { Refusal } from "../../protocol/refusal.ts";

/** In seconds, unless the user has set another time. */
export const DEFAULT_TIMEOUT = 600;
/** The most that a call may ask for, in seconds. */
export const LONGEST_TIMEOUT = 3600;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function requireWithinLimit(seconds: number, limit: number = LONGEST_TIMEOUT): void {
  if (seconds <= limit) return;
  throw new Refusal("invalid", `A timeout is in seconds, and at most ${limit}. Start longer jobs with \`bg\`.`);
}

/** `stop` is aborted with `signal`, or when the time is up. 0 seconds means never. */
export function deadline(seconds: number, signal: AbortSignal): { stop: AbortSignal; cancel(): void } {
  const late = new AbortController();
  const timer = seconds > 0 ? setTimeout(() => late.abort(), Math.min(seconds * 1000, LONGEST_TIMER_MS)) : undefined;
  return { stop: AbortSignal.any([signal, late.signal]), cancel: () => clearTimeout(timer) };
}
