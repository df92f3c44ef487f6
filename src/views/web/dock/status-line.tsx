import type { ReactNode } from "react";
import { shortDuration } from "../../../protocol/amounts.ts";
import { describePending, isUsersAction } from "../../../protocol/pending.ts";
import type { Closing, Turn } from "../../../protocol/state.ts";
import { hasUnsavedReply, UNSAVED_REPLY } from "../../../protocol/unsaved.ts";
import { useConversation, useDialogue, useStanding } from "../chat/context.ts";
import type { Standing } from "../connection/connection.ts";
import { useWatched } from "../parts/observable.ts";
import { useNow } from "../parts/use-now.ts";

const ACTIVITIES = { model: "Working", tool: "Working", compacting: "Compacting the context" };

/** A host that ended for want of use needs no word: the next action starts another. */
const CLOSINGS: Partial<Record<Closing["reason"], string>> = {
  stop: "This conversation was stopped. Sending a message opens it again.",
  exit: "This conversation was closed. Sending a message opens it again.",
  released: "This conversation was handed to gptme-server.",
  deleted: "This conversation was deleted.",
};

/** What stands between the page and the conversation, or else what the turn is doing. */
export function StatusLine(): ReactNode {
  const { connection } = useDialogue();
  const silent = useWatched(connection, ({ link }) => link?.silent);
  // What the user typed shows among the queued prompts, and a file in the composer.
  const pending = useWatched(connection, ({ link }) =>
    link?.pending.findLast(
      (request) => isUsersAction(request) && request.method !== "input/submit" && request.method !== "attachment/add",
    ),
  );
  const hasLeft = useConversation(({ closed }) => closed?.reason === "moved");
  const standing = useStanding();
  const trouble =
    (hasLeft && standing.kind === "reconnecting" ? "Following the conversation…" : troubleOf(standing)) ??
    (silent ? "Disconnected: nothing has come for some seconds. Waiting…" : undefined);
  const turn = useConversation((state) => state.turn);
  const waits = useConversation(({ approvals }) => approvals.length > 0);
  const moving = useConversation((state) => state.moving);
  const isUnsaved = useConversation(hasUnsavedReply);
  return (
    <div className="status" role="status">
      {trouble && <p className="trouble">{trouble}</p>}
      {isUnsaved && <p className="trouble">{UNSAVED_REPLY}</p>}
      {moving && <p className="muted">{moving}</p>}
      {pending && (
        <p key={pending.number} className="muted late">
          {describePending(pending)}
        </p>
      )}
      {!trouble && turn && (waits ? <p className="unseen">An approval waits.</p> : <Progress turn={turn} />)}
    </div>
  );
}

function troubleOf(standing: Standing): string | undefined {
  switch (standing.kind) {
    case "opening":
      return standing.problem && `${standing.problem} Trying again…`;
    case "readOnly":
      return `Read-only. ${standing.problem}`;
    case "missing":
      return standing.problem;
    case "reconnecting":
      return standing.planned ? "Restarting…" : "Disconnected. Reconnecting…";
    case "resting":
      return standing.closing ? CLOSINGS[standing.closing.reason] : standing.problem;
    default:
      return undefined;
  }
}

/** The seconds are hidden from screen readers, which would announce each one. */
function Progress({ turn: { activity, retry, startedAt } }: { turn: Turn }): ReactNode {
  const now = useNow();
  return (
    <p className="progress">
      <span className="spinner" />
      {retry ? `${retry.reason} Trying again` : ACTIVITIES[activity]}
      <span className="muted" aria-hidden="true">
        {retry ? `in ${shortDuration(retry.at - now + 999)}` : shortDuration(now - startedAt)}
        <span className="key-hint"> · Esc to stop</span>
      </span>
    </p>
  );
}
