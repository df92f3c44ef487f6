import { newId } from "../../../protocol/id.ts";
import { limits, refuseOver } from "../../../protocol/limits.ts";
import type { Message } from "../../../protocol/message.ts";
import type { Dialogue } from "./dialogue.ts";

/** Lets the user edit a prompt, drops what followed it, and asks the model again. A failure reopens the editor. */
export async function editPrompt(dialogue: Dialogue, index: number, original: Message): Promise<void> {
  const text = "Edit your prompt. Saving it replaces the messages after it; files stay as they are.";
  let content: string | null = original.content;
  for (let saved = false; !saved; ) {
    content = await dialogue.ask({ kind: "edit", text, initial: content });
    if (!content?.trim()) return;
    const edit = { index, content, truncate: true };
    saved = await dialogue.attempt(async (link) => {
      refuseOver(limits.message, edit.content.length, "The message");
      const { start, messages } = link.state.history;
      // Another view may have changed the log while the editor was open.
      if (index >= start && messages[index - start]?.content !== original.content) {
        throw new Error("That message has changed meanwhile. Copy your text, and send it as a new prompt.");
      }
      await link.request("message/edit", edit);
    });
  }
  await dialogue.request("turn/start", { id: newId() });
}

/** Asks the model again in place of the reply at `index`. The calls before it are not run again. */
export async function retryReply(dialogue: Dialogue, index: number): Promise<void> {
  const { start = 0, messages = [] } = dialogue.connection.state?.history ?? {};
  if (messages.slice(index + 1 - start).some(({ hide }) => !hide)) {
    const answer = await dialogue.ask({
      kind: "choice",
      text: "Retrying here replaces this reply and all after it; files stay as they are.",
      choices: [
        { value: "no", key: "n", label: "Keep them" },
        { value: "yes", key: "y", label: "Replace them" },
      ],
    });
    if (answer !== "yes") return;
  }
  await dialogue.request("turn/start", { id: newId(), from: index });
}

export function forkAfter(dialogue: Dialogue, after: number): Promise<boolean> {
  return dialogue.attempt(async (link) =>
    dialogue.open((await link.request("conversation/fork", { after })).conversation),
  );
}
