import type { Message } from "../../protocol/message.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { PreparedCall, Touch } from "../../tools/tool.ts";

// What the model has seen of each file is in the log, so it lasts across hosts and goes with an undo.

function lastSeen(log: readonly Message[], place: string): string | undefined {
  return log.findLast(({ metadata }) => metadata?.segue?.saw?.[place])?.metadata?.segue?.saw?.[place];
}

/** Refuses a call that would write over changes which the model has not seen. */
export function requireNoLostUpdate(log: readonly Message[], prepared: PreparedCall, hasHooks = false): PreparedCall {
  const { replaces } = prepared;
  if (!replaces || (lastSeen(log, replaces.place) ?? replaces.hash) === replaces.hash) return prepared;
  throw new Refusal(
    "conflict",
    `${replaces.place} has changed since you last saw it, perhaps by ${hasHooks ? "a hook or " : ""}the user's hand, ` +
      "so nothing was written. Read it again, and keep those changes.",
  );
}

/** What a call's result adds to the model's knowledge of files. */
export function nowSeen(log: readonly Message[], touched: Touch[]): Record<string, string> | undefined {
  const known = touched.flatMap(({ place, hash, partOf }) =>
    hash && (!partOf || (lastSeen(log, place) ?? partOf) === partOf) ? [[place, hash]] : [],
  );
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}
