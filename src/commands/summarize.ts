import { answerText, askAside } from "../agent/aside.ts";
import { transcript } from "../agent/context/compact.ts";
import { type Entry, entryOf } from "../agent/context/entries.ts";
import type { TurnScope } from "../agent/scope.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { type Command, say } from "./command.ts";

const INSTRUCTIONS =
  "Sum up this conversation between a user and a coding agent, for the user: what was asked, what was done, and what " +
  'is still open. Answer with a few short lines of plain text, each beginning with "- ", and nothing else.';
const WINDOW_SHARE = 0.5;
const MOST_TOKENS = 30_000;

export const summarize: Command = {
  name: "summarize",
  aliases: ["summarise"],
  usage: "",
  summary: "Have the model sum up the conversation; nothing is stored",
  needsIdle: true,
  run({ conversation: { turns, journal }, input }) {
    const shown = journal.messages.flatMap((message, index) => (message.hide ? [] : [entryOf(index, message)]));
    if (shown.every(({ message }) => message.role === "system")) return say("There is nothing to summarise yet.");
    // As a turn it shows in every view, and can be interrupted. Its answer, or its failure, is for the sender alone.
    return new Promise((settle) => {
      turns.start({ id: input.id, options: input.turn, needsModel: true }, async (scope) => {
        const outcome = summaryOf(scope, shown).catch((error) => {
          throw new Refusal("unavailable", `No summary was written. ${messageOf(error)}`);
        });
        await Promise.allSettled([outcome]);
        // Only after the turn, or the sender's next command could find it still running.
        turns.betweenTurns(() => settle(outcome));
        return { kind: scope.signal.aborted ? "interrupted" : "done" };
      });
    });
  },
};

async function summaryOf({ models, journal, config, options, signal }: TurnScope, shown: Entry[]): Promise<Outcome> {
  const model = models.get(options.model);
  const text = transcript(shown, Math.min(model.facts.contextWindow * WINDOW_SHARE, MOST_TOKENS));
  const { stream } = config.current.settings;
  const reply = await askAside(model, journal.store.folder, { instructions: INSTRUCTIONS, text, stream }, signal);
  if (signal.aborted) return {};
  const summary = reply && answerText(reply);
  if (!summary) throw new Error(`${model.id} gave an empty answer. Try again, or change /model.`);
  return say(summary);
}
