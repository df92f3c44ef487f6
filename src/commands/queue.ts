import { queuedSubject } from "../protocol/editing.ts";
import { Refusal } from "../protocol/refusal.ts";
import { can } from "../protocol/views.ts";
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
  run({ conversation: { queue: waiting, turns }, view, seen }, argument) {
    const [verb = "", which] = argument.toLowerCase().split(/\s+/);
    const { prompts } = waiting;
    if (verb !== "" && !VERBS.includes(verb)) throw wrongUsage({ ...queue, usage: `[${VERBS.join("|")}] [n]` });
    if (prompts.length === 0 && (verb === "" || seen.queue.length === 0)) return say("The queue is empty.");
    if (verb === "") {
      return table(
        prompts.map((prompt, at) => [
          `${at + 1}`,
          prompt.editor ? "being edited" : prompt.held ? "held" : prompt.steer ? "next step" : "waits",
          firstLine(prompt.text),
        ]),
      );
    }

    // A number counts in the queue as the user saw it.
    const meant = which === undefined ? seen.queue.at(-1) : seen.queue[parseCount(queue, which) - 1];
    if (!meant)
      throw new Refusal("missing", `The queue has no prompt ${which ?? "that you had seen"}. /queue lists them.`);
    const prompt = waiting.find(meant);
    if (verb === "drop") {
      waiting.drop(meant);
      turns.next();
      return say(`Dropped: ${firstLine(prompt.text)}`);
    }
    if (verb === "edit") {
      if (!can(view.info, "edit")) return {};
      waiting.open(meant, view.info.id);
      return { action: { type: "edit", subject: queuedSubject(prompt) } };
    }
    if (verb === "steer") turns.release([meant], seen.turn);
    else turns.release(which === undefined ? seen.queue : [meant]);
    return {};
  },
};
