import { isCommand } from "./outcome.ts";
import type { Method, Params } from "./requests.ts";

/** A request that has no answer yet. `since` is in epoch milliseconds. */
export type Pending = { [M in Method]: { number: number; since: number; method: M; params: Params<M> } }[Method];

/** What a view asks by itself, or only to read. The user need not be shown that these wait. */
const UNSHOWN: readonly Method[] = [
  ...([
    "view/update",
    "view/greet",
    "view/presence",
    "input/complete",
    "input/preview",
    "draft/set",
    "queue/open",
    "queue/close",
  ] as const),
  ...(["history/page", "history/search", "changes/list", "host/status"] as const),
  ...(["terminal/watch", "terminal/type"] as const),
];

/** Nothing tells a new host whether the last one carried these out. The others name what they change, or only read. */
const ONCE_ONLY: readonly Method[] = [
  ...(["turn/start", "message/append", "queue/resume", "queue/steer"] as const),
  ...(["conversation/fork", "conversation/delete", "host/stop"] as const),
];

export function isUsersAction({ method }: Pick<Pending, "method">): boolean {
  return !UNSHOWN.includes(method);
}

export function mayGoToAnotherHost(request: Pending): boolean {
  // The log tells a new host which prompts were taken, but not which commands ran.
  return request.method === "input/submit" ? !isCommand(request.params.text) : !ONCE_ONLY.includes(request.method);
}

/** What a view says of a request while it waits. */
export function describePending(request: Pending): string {
  if (request.method === "input/submit") return `Sending: ${request.params.text.slice(0, 300)}`;
  const words: Partial<Record<Method, string>> = {
    "approval/answer": "Sending your answer",
    "turn/interrupt": "Stopping",
    "turn/start": "Retrying",
    "message/retype": "Saving your edit",
    "queue/edit": "Saving your edit",
    "queue/drop": "Dropping the prompt",
    "conversation/fork": "Forking",
    "attachment/add": "Uploading",
  };
  return `${words[request.method] ?? "Sending"}…`;
}
