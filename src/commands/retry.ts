import { dropFrom } from "../agent/edits.ts";
import { isPrompt } from "../agent/prompt-message.ts";
import { requireLogSeen } from "../agent/stale.ts";
import { type Command, say } from "./command.ts";

export const retry: Command = {
  name: "retry",
  usage: "",
  summary: "Go on after a failure, or ask again from your last prompt",
  needsIdle: true,
  run({ conversation: { journal, turns }, input, seen }) {
    const { messages } = journal;
    const prompt = messages.findLastIndex(isPrompt);
    if (prompt < 0) return say("There is no prompt to retry yet.");
    // An unfinished turn keeps the results of its calls, so that none is run twice.
    const last = messages.findLastIndex(({ hide }) => !hide);
    const dropped =
      messages[last]?.role !== "assistant" ? null : messages[last].metadata?.segue?.cut ? last : prompt + 1;
    // Results that the disk had refused have only now been written, and are what the user asks to go on from.
    if (dropped !== null || journal.stalledAfter !== seen.log.last) requireLogSeen(journal, seen.log);
    const prepare = (): void => dropFrom(journal, dropped ?? messages.length);
    turns.goOn({ id: input.id, options: input.turn, prepare });
    return {};
  },
};
