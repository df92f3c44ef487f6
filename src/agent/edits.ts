import type { Message } from "../protocol/message.ts";
import { openingLength } from "./context/messages.ts";
import type { Journal } from "./journal.ts";

/** Removes the last `count` messages that show, and the hidden ones among them. Returns how many it found. */
export function undo(journal: Journal, count: number): number {
  const log = journal.messages;
  let end = log.length;
  let removed = 0;
  for (let at = end - 1, first = openingLength(log); at >= first && removed < count; at--) {
    if (log[at]?.hide) continue;
    end = at;
    removed++;
  }
  if (removed > 0) journal.rewrite(log.slice(0, end), { cause: "undo" });
  return removed;
}

export function replaceMessage(journal: Journal, index: number, message: Message, truncated = false): void {
  const log = journal.messages;
  const edited = [...log.slice(0, index), message, ...(truncated ? [] : log.slice(index + 1))];
  journal.rewrite(edited, { cause: "edit", index, truncated });
}

/** The message with other content, and without the offsets that pointed into the old content. */
export function withContent(message: Message, content: string): Message {
  const own = message.metadata?.segue;
  if (!own || content === message.content) return { ...message, content };
  const segue = { ...own, mentioned: undefined, result: own.result && { ...own.result, shown: undefined } };
  return { ...message, content, metadata: { ...message.metadata, segue } };
}

export function deleteMessage(journal: Journal, index: number): void {
  journal.rewrite(journal.messages.toSpliced(index, 1), { cause: "delete", index, truncated: false });
}

/** Makes room for another try of what began at `index`. */
export function dropFrom(journal: Journal, index: number): void {
  if (index >= journal.messages.length) return;
  journal.rewrite(journal.messages.slice(0, index), { cause: "retry", index: index - 1, truncated: true });
}
