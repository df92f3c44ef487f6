import { fenced } from "../protocol/fence.ts";
import type { Message } from "../protocol/message.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import type { QueuedPrompt } from "../protocol/state.ts";
import type { Equipment } from "./equipment.ts";
import type { Journal } from "./journal.ts";
import { attachMentioned } from "./prompt/mentions.ts";

const PIPED_BLOCK = /^`{4,}stdin$/m;

/** Piped text joins the prompt in gptme's form, inside a fence that it cannot close. */
export function withPiped(text: string, piped: string | undefined): string {
  return piped === undefined ? text : `${text}${text ? "\n\n" : ""}${fenced("stdin", piped, 4)}`;
}

/** Something that the user asked of the model. */
export function isPrompt({ role, content }: Message): boolean {
  return role === "user" && shellCommandOf(content) === null;
}

/** A prompt as the log keeps it. Paths in what was typed are attached; those in piped text never are. */
export async function promptMessage(prompt: QueuedPrompt, equipment: Equipment, journal: Journal): Promise<Message> {
  const { id, text } = prompt;
  const metadata = { segue: { id } };
  if (shellCommandOf(text)) return { role: "user", content: text, metadata };

  const pipedAt = PIPED_BLOCK.exec(text)?.index ?? text.length;
  const typed = text.slice(0, pipedAt);
  const mentioned = await attachMentioned(
    typed,
    equipment.layers.settings.workspace,
    equipment.surroundings.places.home,
  );
  for (const warning of mentioned.warnings) journal.notice("warning", warning);
  const content = pipedAt < text.length && mentioned.content !== typed ? `${mentioned.content}\n\n` : mentioned.content;
  const files = [...new Set([...(prompt.files ?? []), ...mentioned.images])];
  const message = { role: "user", content: content + text.slice(pipedAt), metadata };
  if (files.length === 0) return message;
  return {
    ...message,
    files,
    file_hashes: Object.fromEntries(files.map((file) => [file, journal.store.attach(file)])),
  };
}
