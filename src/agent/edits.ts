import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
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
  if (removed > 0) journal.rewrite("undo", (current) => current.slice(0, end));
  return removed;
}

export function editMessage(
  journal: Journal,
  { index, content, files, truncate = false }: Params<"message/edit">,
): void {
  const change = (log: readonly Message[]): Message[] => {
    const old = messageAt(log, index);
    const edited = { ...old, content: content ?? old.content, files: files ?? old.files };
    return [...log.slice(0, index), edited, ...(truncate ? [] : log.slice(index + 1))];
  };
  journal.rewrite("edit", change, { index, truncated: truncate });
}

export function deleteMessage(journal: Journal, index: number): void {
  const change = (log: readonly Message[]): Message[] => {
    messageAt(log, index);
    return log.toSpliced(index, 1);
  };
  journal.rewrite("edit", change, { index, truncated: false });
}

export function dropFrom(journal: Journal, index: number): void {
  if (index >= journal.messages.length) return;
  journal.rewrite("edit", (log) => log.slice(0, index), { index: index - 1, truncated: true });
}

export function messageAt(log: readonly Message[], index: number): Message {
  const message = log[index];
  if (!message) throw new Refusal("missing", `There is no message ${index}; the log has ${log.length}.`);
  return message;
}
