import type { Message } from "../protocol/message.ts";
import { RESET_NEWS } from "../tools/shell/session.ts";

// Whether a new workspace's programs take the place of ones that the model has used.

export function knowsPython(log: readonly Message[]): boolean {
  return log.some(({ metadata }) => metadata?.tool === "ipython");
}

/** Whether the model has seen a shell at work since it was last told of a reset. */
export function knowsShell(log: readonly Message[]): boolean {
  const last = log.findLast(
    ({ metadata, hide, content }) => metadata?.tool === "shell" || (hide && content.startsWith(RESET_NEWS)),
  );
  return last?.metadata?.tool === "shell";
}
