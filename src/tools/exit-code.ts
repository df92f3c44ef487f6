import { constants } from "node:os";

/** As a shell reports the end of a process. */
export function exitCodeOf(status: number | null, signal: NodeJS.Signals | null): number {
  return status ?? 128 + (signal ? constants.signals[signal] : 0);
}
