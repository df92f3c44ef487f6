import { dropFrom } from "../agent/edits.ts";
import { requireWorkspace } from "../agent/open.ts";
import { isPrompt } from "../agent/prompt-message.ts";
import { type Command, say } from "./command.ts";

export const retry: Command = {
  name: "retry",
  usage: "",
  summary: "Go on after a failure, or ask again from your last prompt",
  needsIdle: true,
  run({ conversation: { journal, equipment, turns }, input }) {
    equipment.reload();
    equipment.model();
    requireWorkspace(journal.state, "Choose another with /workspace DIR.");
    const { messages } = journal;
    const prompt = messages.findLastIndex(isPrompt);
    if (prompt < 0) return say("There is no prompt to retry yet.");
    // An unfinished turn keeps the results of its calls, so that none is run twice.
    const last = messages.findLastIndex(({ hide }) => !hide);
    if (messages[last]?.role === "assistant")
      dropFrom(journal, messages[last].metadata?.segue?.cut ? last : prompt + 1);
    turns.goOn(input.id, input.turn);
    return {};
  },
};
