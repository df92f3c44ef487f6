import { typedText } from "../protocol/message.ts";
import { idsOf } from "../protocol/message-ids.ts";
import { Refusal } from "../protocol/refusal.ts";
import { can } from "../protocol/views.ts";
import { type Command, parseCount, say } from "./command.ts";

export const edit: Command = {
  name: "edit",
  usage: "[index]",
  summary: "Edit your last prompt, or the message at a log index",
  needsIdle: true,
  actsOn: "log",
  run({ conversation: { journal }, view, seen }, argument) {
    if (!can(view.info, "edit"))
      throw new Refusal("invalid", "/edit needs an interface to edit in. Use the CLI, the TUI or the web UI.");
    const log = journal.messages;
    const index = argument ? parseCount(edit, argument) : log.findLastIndex(({ role }) => role === "user");
    if (index < 0) return say("There is no prompt to edit yet.");
    const original = log[index];
    if (!original) throw new Refusal("missing", `There is no message ${index}; the log has ${log.length}.`);
    const [message = ""] = idsOf(log, index, index + 1);
    const title = `Edit message ${index}`;
    return {
      action: {
        type: "edit",
        subject: { kind: "message", title, text: typedText(original), message, seen: seen.log, rerun: false },
      },
    };
  },
};
