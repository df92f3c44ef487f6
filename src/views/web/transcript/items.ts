import { callText, type Row } from "../../../protocol/transcript.ts";
import type { Printed } from "../chat/dialogue.ts";
import type { Place } from "../chat/place.ts";

/** A row of the conversation, what a command printed in this view, or the end of a turn that got no reply. */
export type Item =
  Row | ({ key: string; index: number } & ({ kind: "printed"; printed: Printed } | { kind: "unfinished" }));

export function printedItem(printed: Printed): Item {
  return { kind: "printed", key: printed.id, index: printed.after - 0.5, printed };
}

/** Puts each command's output where it was printed, and leaves out what `/clear` took. */
export function withPrinted(rows: Row[], printed: Printed[], cleared: Place | null): Item[] {
  const items: Item[] = [];
  let next = 0;
  const addPrinted = (before: Row | null): void => {
    for (let one = printed[next]; one && !(before && precedes(before, one)); one = printed[++next]) {
      items.push(printedItem(one));
    }
  };
  for (const row of rows) {
    if (cleared && precedes(row, cleared)) continue;
    addPrinted(row);
    items.push(row);
  }
  addPrinted(null);
  return items;
}

function precedes(row: Row, { after, notices }: Place): boolean {
  return row.kind === "notice" ? notices.has(row.notice.id) || row.notice.after < after : row.index < after;
}

/** The keys of the replies that end a turn, which are the ones to offer copy, retry and fork. */
export function closingKeys(rows: Row[]): Set<string> {
  const ends = (row: Row, at: number): boolean => row.kind === "assistant" && (rows[at + 1]?.kind ?? "user") === "user";
  return new Set(rows.filter(ends).map(({ key }) => key));
}

/** The item of a message that shows `sought`, which is in lower case; else the message's first. -1 if it has none. */
export function itemWithMatch(items: Item[], index: number, sought: string): number {
  // A result is drawn in the row of its call.
  const isOfMessage = (item: Item): boolean =>
    item.index === index || (item.kind === "tool" && item.result?.index === index);
  const match = items.findIndex((item) => isOfMessage(item) && textOf(item).toLowerCase().includes(sought));
  return match >= 0 ? match : items.findIndex(isOfMessage);
}

/** All of an item as plain text. */
export function textOf(item: Item): string {
  if (item.kind === "tool") return [item.call && callText(item.call), item.result?.text].filter(Boolean).join("\n");
  return "text" in item ? item.text : "";
}
