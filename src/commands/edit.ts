import { editMessage, messageAt } from "../agent/edits.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Command, parseCount, say } from "./command.ts";

export const edit: Command = {
  name: "edit",
  usage: "[index]",
  summary: "Edit your last prompt, or the message at a log index",
  needsIdle: true,
  async run({ conversation: { journal, turns }, view }, argument) {
    if (!view.interactive) throw new Refusal("invalid", "/edit needs an interface to edit in.");
    const index = argument ? parseCount(edit, argument) : journal.messages.findLastIndex(({ role }) => role === "user");
    if (index < 0) return say("There is no prompt to edit yet.");
    const original = messageAt(journal.messages, index);
    const content = await view.ask({ kind: "edit", text: `Edit message ${index}`, initial: original.content });
    if (!content?.trim() || content.trimEnd() === original.content.trimEnd()) return say("Nothing changed.");

    refuseOver(limits.message, content.length, "The message");
    if (turns.busy || journal.messages[index]?.content !== original.content) {
      return say(`The conversation went on meanwhile, so the edit was not made. Your text was:\n${content}`);
    }
    editMessage(journal, { index, content: content.trimEnd() });
    journal.notice("info", `Edited message ${index}. /retry asks the model again from your last prompt.`);
    return {};
  },
};
