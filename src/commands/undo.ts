import { firstUndone } from "../agent/edits.ts";
import { requireLogSeen } from "../agent/stale.ts";
import { type Command, parseCount, say } from "./command.ts";

const MOST_NAMED = 30;

export const undo: Command = {
  name: "undo",
  usage: "[count]",
  summary: "Remove the last messages; files stay as they are",
  needsIdle: true,
  actsOn: "log",
  async run({ conversation, seen }, count) {
    const { journal, changes } = conversation;
    const wanted = parseCount(undo, count || "1");
    const reading = changes.ledger.entries.length > 0 ? await import("../agent/changes/turns.ts") : null;
    conversation.turns.requireIdle("/undo");
    requireLogSeen(journal, seen.log);
    const first = firstUndone(journal.messages, wanted);
    const gone = journal.messages.slice(first).filter(({ hide }) => !hide);
    if (gone.length === 0) return say("There is nothing to undo.");
    const files = reading?.filesChangedAfter(conversation, first - 1) ?? [];
    journal.rewrite(journal.messages.slice(0, first), { cause: "undo" });

    const removed = gone.length === 1 ? "message" : `${gone.length} messages`;
    const named = files.slice(0, MOST_NAMED).join(", ");
    const stays =
      files.length > 0
        ? `What you changed there is still in these files: ${named}.`
        : "What those calls did was not reversed.";
    if (gone.some(({ metadata }) => metadata?.tool))
      changes.tell(
        `The user has removed ${removed === "message" ? "a message" : removed} from the conversation, calls of yours among them. ${stays}`,
      );
    journal.notice(
      "info",
      `Removed the last ${removed}. Files stay as they are${files.length > 0 ? "; /rewind takes them back" : ""}.`,
    );
    return {};
  },
};
