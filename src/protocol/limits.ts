import { Refusal } from "./refusal.ts";

const MB = 1024 * 1024;

/** Input past one of these is refused at once. */
export const limits = {
  /** Characters in one message, piped input included. */
  message: 8 * MB,
  /** Bytes in one attachment. */
  attachment: 20 * MB,
  /** Bytes in one protocol line, WebSocket frame or HTTP body. */
  frame: 64 * MB,
  /** Levels of nesting in a log line or a request body. */
  nesting: 64,
  queuedPrompts: 1000,
  /** Characters in all queued prompts together. */
  queuedText: 16 * MB,
  callsInReply: 1000,
} as const;

export function refuseOver(limit: number, size: number, what: string): void {
  if (size > limit) throw new Refusal("tooLarge", `${what} is over the limit of ${limit / MB} MB.`);
}
