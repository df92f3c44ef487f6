import type * as z from "zod/mini";
import type { allSeen, logSeen, queuedSeen } from "./seen-schemas.ts";
import type { ConversationState, History, QueuedPrompt } from "./state.ts";

// What a request's sender had before them. The host refuses a request whose subject has changed since.

export type LogSeen = z.infer<typeof logSeen>;
export type QueuedSeen = z.infer<typeof queuedSeen>;
export type AllSeen = z.infer<typeof allSeen>;

export function seenOfLog({ revision, ids }: History): LogSeen {
  return { revision, last: ids.at(-1) ?? null };
}

export function seenOfQueued({ id, revision = 0 }: QueuedPrompt): QueuedSeen {
  return { id, revision };
}

export function seenOfAll({ history, turn, queue, permissions, views }: ConversationState, at: number): AllSeen {
  return {
    log: seenOfLog(history),
    turn: turn?.id ?? null,
    queue: queue.prompts.map(seenOfQueued),
    grants: permissions.grants,
    parkings: views.flatMap(({ parking }) => parking ?? []),
    at,
  };
}
