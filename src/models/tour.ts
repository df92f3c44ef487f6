import { setTimeout as delay } from "node:timers/promises";
import { writeCall } from "../protocol/calls/split.ts";
import { type Model, ModelFailure, type ModelRequest } from "./model.ts";
import { cutReply, finishedReply } from "./reply/finish.ts";
import { ReplySoFar } from "./reply/so-far.ts";

const WORD_MS = 80;
const LABEL = "**Scripted tour.** This text is built in; no model is reading what you type.";
/** This command writes a file, so it needs an approval. */
const COMMAND = '(note=$(mktemp) && echo "This ran in $PWD" > "$note" && cat "$note" && rm "$note")';

const OPENING = `Try this now, while these words are still arriving: type \`/restart tui\` and press Enter. If you are in the TUI already, type \`/restart web\` or \`/restart cli\`. This reply will not stop, and will not begin again.

That works because the conversation does not live in the interface. It lives in a small host process, and the CLI, the TUI and the browser are only views of it. The reply so far, a running command, your queued prompts and your half-typed draft all stay where they are while you move. You can even have all three open at once.

An agent also runs commands, and asks you first unless they are plainly harmless.`;

const PROPOSAL =
  "Here is a real one. It writes a temporary file, shows it and removes it. The question will follow you too, so you can switch before you answer.";

const CLOSING = `That is the whole tour. From here:

- \`/setup\` connects a real model, and this conversation goes on with it.
- \`/restart cli\`, \`/restart tui\` and \`/restart web\` work at any moment.
- \`/help\` lists the other commands.`;

/** A walk-through that needs no network. Its window is too wide for it ever to be asked to compact. */
export const tour: Model = {
  id: "tour",
  facts: { contextWindow: 10_000_000, known: false, maxOutput: 1000, nativeCalls: true },

  async generate(request, progress, signal) {
    if (request.aside)
      throw new ModelFailure("other", "The tour is a script, and cannot do that. /setup connects a model.");
    const { text, command } = nextStep(request);
    const written = command && request.format !== "tool";
    const call = written
      ? `\n\n${writeCall({ form: "text", tool: "shell", argument: "", body: command }, request.format)}`
      : "";
    const reply = new ReplySoFar(request, progress);
    for (const word of `${LABEL}\n\n${text}${call}`.split(/(?<=\s)/)) {
      if (request.stream) await delay(WORD_MS, undefined, { signal }).catch(() => {});
      if (signal.aborted) return { message: cutReply(reply, tour, "interrupted"), calls: [] };
      reply.addText(word);
    }
    if (command && !written) reply.addInput(reply.openCall(undefined, "shell"), { command });
    return finishedReply(reply, tour);
  },
};

function nextStep({ messages, tools }: ModelRequest): { text: string; command?: string } {
  const given = messages.filter(({ metadata }) => metadata?.model === tour.id && !metadata.segue?.cut).length;
  if (given === 0 && tools.some(({ name }) => name === "shell"))
    return { text: `${OPENING} ${PROPOSAL}`, command: COMMAND };
  if (given === 0) return { text: `${OPENING} The shell is off here, so that part is left out.\n\n${CLOSING}` };
  const status = given === 1 ? messages.at(-1)?.metadata?.segue?.result?.status : undefined;
  if (status === "ok") return { text: `The command ran in your shell, and its output is real. ${CLOSING}` };
  return { text: status === "declined" ? `You declined, so nothing ran. ${CLOSING}` : CLOSING };
}
