import { newId } from "../../../protocol/id.ts";
import { typedText } from "../../../protocol/message.ts";
import { seenOfLog } from "../../../protocol/seen.ts";
import { promptsBack } from "../../../protocol/state.ts";
import type { Row } from "../../../protocol/transcript.ts";
import type { Dialogue } from "./dialogue.ts";

// Each of these acts on the log as it was at the click, however much later the host hears of it.

/** Lets the user edit a prompt, drops what followed it, and asks the model again. */
export async function editPrompt(dialogue: Dialogue, { id, message }: Extract<Row, { kind: "user" }>): Promise<void> {
  const history = dialogue.connection.state?.history;
  if (!history) return;
  const title = "Edit your prompt. Saving it replaces the messages after it.";
  await dialogue.edit({
    kind: "message",
    title,
    text: typedText(message),
    message: id,
    seen: seenOfLog(history),
    rerun: true,
  });
}

/** Asks the model again in place of a reply. The calls before the reply are not run again. */
export async function retryReply(dialogue: Dialogue, { id, index }: { id: string; index: number }): Promise<void> {
  const history = dialogue.connection.state?.history;
  if (!history) return;
  if (history.messages.slice(index + 1 - history.start).some(({ hide }) => !hide)) {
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
  await dialogue.request("turn/start", { id: newId(), from: { message: id, seen: seenOfLog(history) } });
}

export async function forkAfter(dialogue: Dialogue, after: string): Promise<void> {
  const history = dialogue.connection.state?.history;
  if (!history) return;
  await dialogue.attempt(async (link) => {
    const { conversation } = await link.request("conversation/fork", {
      after,
      seen: seenOfLog(history),
      offerFiles: true,
    });
    dialogue.open(conversation);
  });
}

/** Runs a command that takes a prompt's number, such as /rewind. */
export async function actOnTurn(dialogue: Dialogue, command: string, prompt: string): Promise<void> {
  const history = dialogue.connection.state?.history;
  const count = history ? promptsBack(history, prompt) : 0;
  if (count > 0) await dialogue.submitOnce(`${command} ${count}`);
  else if (history && history.start > 0)
    await dialogue.connection.loadOlder().then(() => actOnTurn(dialogue, command, prompt));
}
