import { undo as undoMessages } from "../agent/edits.ts";
import { type Command, parseCount, say } from "./command.ts";

export const undo: Command = {
  name: "undo",
  usage: "[count]",
  summary: "Remove the last messages; files stay as they are",
  needsIdle: true,
  actsOn: "log",
  run({ conversation: { journal } }, count) {
    const removed = undoMessages(journal, parseCount(undo, count || "1"));
    if (removed === 0) return say("There is nothing to undo.");
    journal.notice(
      "info",
      `Removed the last ${removed === 1 ? "message" : `${removed} messages`}. Files stay as they are.`,
    );
    return {};
  },
};
