import { answerText, askAside } from "./aside.ts";
import { clip } from "./context/tokens.ts";
import type { Parts } from "./scope.ts";

const INSTRUCTIONS = "Write a title of two to six words for this conversation. Answer with the title alone.";
const LONGEST = 60;

/** Names the conversation from its first exchange. A failure costs only the title. */
export async function giveTitle({ journal, config, models }: Parts, signal: AbortSignal): Promise<void> {
  const opening = ["user", "assistant"].flatMap(
    (role) => journal.messages.find((message) => message.role === role) ?? [],
  );
  const text = opening.map(({ role, content }) => `[${role}]\n${clip(content, 400)}`).join("\n\n");
  try {
    const model = models.get();
    const reply = await askAside(model, journal.store.folder, { instructions: INSTRUCTIONS, text, retries: 0 }, signal);
    const line = (reply ? answerText(reply) : "").split("\n")[0] ?? "";
    const name = [...line]
      .slice(0, LONGEST)
      .join("")
      .replace(/^[\s"'*#]+|[\s"'*.]+$/g, "");
    if (name && !signal.aborted && journal.state.settings.title === null) config.retitle(name);
  } catch {
    // The list shows the conversation's last words instead.
  }
}
