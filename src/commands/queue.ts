import { requireWorkspace } from "../agent/open.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Command, parseCount, say, table, words, wrongUsage } from "./command.ts";

const VERBS = ["send", "steer", "edit", "drop"];
const firstLine = (text: string): string => text.slice(0, 70).split("\n")[0] ?? "";

export const queue: Command = {
  name: "queue",
  usage: "[action] [n]",
  summary: "List queued prompts; send, steer (in at the next step), edit or drop one",
  complete: ({ queue: { prompts } }, _typed, earlier) =>
    earlier.length === 0
      ? words(VERBS)
      : prompts.map(({ text }, at) => ({ value: `${at + 1}`, summary: firstLine(text) })),
  async run({ conversation: { queue: waiting, turns, state }, view }, argument) {
    const [verb = "", which] = argument.split(/\s+/);
    const { prompts } = waiting;
    if (verb !== "" && !VERBS.includes(verb)) throw wrongUsage({ ...queue, usage: `[${VERBS.join("|")}] [n]` });
    if (prompts.length === 0) return say("The queue is empty.");
    if (verb === "") {
      return table(
        prompts.map(({ text, held, steer }, at) => [
          `${at + 1}`,
          held ? "held" : steer ? "next step" : "waits",
          firstLine(text),
        ]),
      );
    }

    const prompt = which === undefined ? prompts.at(-1) : prompts[parseCount(queue, which) - 1];
    if (!prompt) throw new Refusal("missing", `The queue has no prompt ${which}. /queue lists them.`);
    if (verb === "drop") {
      waiting.drop(prompt.id);
      return say(`Dropped: ${firstLine(prompt.text)}`);
    }
    if (verb === "edit") {
      const text = (await view.ask({ kind: "edit", text: "Edit the queued prompt", initial: prompt.text }))?.trimEnd();
      if (!text) return {};
      if (!waiting.prompts.some(({ id }) => id === prompt.id))
        return say(`That prompt was sent meanwhile. Your text was:\n${text}`);
      waiting.update(prompt.id, { text });
      return {};
    }
    requireWorkspace(state, "Choose another with /workspace DIR.");
    if (verb === "send" && which === undefined) waiting.hold(false);
    else waiting.update(prompt.id, { held: false, steer: verb === "steer" });
    turns.next();
    return {};
  },
};
