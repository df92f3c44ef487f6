import * as z from "zod/mini";
import type { ConversationState, History, QueuedPrompt } from "./state.ts";

// What a request's sender had before them. The host refuses a request whose subject has changed since.

export const logSeen = z.object({ revision: z.string(), last: z.nullable(z.string()) });
export const queuedSeen = z.object({ id: z.string(), revision: z.int() });

/** A command's subject is known only to the host, so a command carries all that it could act on. */
export const allSeen = z.object({
  log: logSeen,
  turn: z.nullable(z.string()),
  queue: z.array(queuedSeen),
  grants: z.array(z.object({ tool: z.string(), prefix: z.optional(z.string()) })),
  parkings: z.array(z.string()),
  /** When the command was given, by the host's clock. */
  at: z.number(),
});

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
