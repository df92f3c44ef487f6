import type { Message } from "../protocol/message.ts";
import { pageOf } from "../protocol/state.ts";
import { todosIn } from "../protocol/todos/log.ts";
import type { Outline } from "../store/outline.ts";
import { RESET_NEWS } from "../tools/shell/session.ts";

export function outlineOf(log: readonly Message[]): Outline {
  return { history: pageOf(log, ""), todos: todosIn(log), ...replacedIn(log) };
}

/** Which of a new workspace's programs take the place of one that the model has used. */
export function replacedIn(log: readonly Message[]): Pick<Outline, "replacesShell" | "replacesPython"> {
  return { replacesShell: knowsShell(log), replacesPython: log.some(({ metadata }) => metadata?.tool === "ipython") };
}

/** Whether the model has seen a shell at work since it was last told of a reset. */
function knowsShell(log: readonly Message[]): boolean {
  const last = log.findLast(
    ({ metadata, hide, content }) => metadata?.tool === "shell" || (hide && content.startsWith(RESET_NEWS)),
  );
  return last?.metadata?.tool === "shell";
}
