import { indexOfId, lastId } from "../protocol/message-ids.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { LogSeen } from "../protocol/seen.ts";
import type { Journal } from "./journal.ts";

// The refusals of requests whose subject is not what their sender saw.

const LOOK_AGAIN = "Nothing was changed. Look, and try again if you still want it.";
const LATE_MS = 10_000;

/** For what drops or copies all from some point on: the log must be just as it was seen. */
export function requireLogSeen(journal: Journal, seen: LogSeen): void {
  requireRevision(journal, seen);
  if (lastId(journal.messages) === seen.last) return;
  throw new Refusal("conflict", `The conversation has gone on since you asked for that. ${LOOK_AGAIN}`);
}

/** The index of a message that is as it was seen. Messages that came after it do not matter. */
export function seenMessage(journal: Journal, id: string, seen: LogSeen): number {
  journal.catchUp();
  const index = indexOfId(journal.messages, id);
  if (index < 0) throw new Refusal("missing", "That message has been removed meanwhile. Nothing was changed.");
  requireRevision(journal, seen);
  return index;
}

/** A turn that is over needs nothing more, so only another turn in its place is refused. */
export function requireNoOtherTurn({ state: { turn } }: Journal, seen: string | null, outcome: string): void {
  if (!turn || turn.id === seen) return;
  const cause = seen === null ? "A turn has begun meanwhile" : "That turn had ended, and another has begun";
  throw new Refusal("conflict", `${cause}. ${outcome}`);
}

/** For what is meant for one moment, and would take the user by surprise at a later one. */
export function requireRecent(what: string, at: number): void {
  const late = Date.now() - at;
  if (late <= LATE_MS) return;
  throw new Refusal(
    "conflict",
    `${what} took ${Math.round(late / 1000)} s to reach the conversation, so it was not carried out. Repeat it if you still want it.`,
  );
}

function requireRevision(journal: Journal, { revision }: LogSeen): void {
  journal.catchUp();
  if (journal.store.revision === revision) return;
  throw new Refusal("conflict", `Messages were edited or removed since you asked for that. ${LOOK_AGAIN}`);
}
