import type { Row } from "../../../protocol/transcript.ts";
import type { Dialogue, Printed } from "../chat/dialogue.ts";

/** A row of the conversation, or what a command printed in this view. */
export type Item = Row | { kind: "printed"; key: string; index: number; printed: Printed };

/** Puts each command's output where it was printed, and leaves out what `/clear` took. */
export function withPrinted(rows: Row[], printed: Printed[], cleared: Dialogue["cleared"]): Item[] {
  const items: Item[] = [];
  let next = 0;
  const addPrinted = (before: Row | null): void => {
    for (let one = printed[next]; one && !(before && precedes(before, one)); one = printed[++next]) {
      items.push({ kind: "printed", key: one.id, index: one.after - 0.5, printed: one });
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

function precedes(row: Row, { after, notices }: Pick<Printed, "after" | "notices">): boolean {
  return row.kind === "notice" ? notices.has(row.notice.id) : row.index < after;
}

/** The keys of the replies that end a turn, which are the ones to offer copy, retry and fork. */
export function closingKeys(rows: Row[]): Set<string> {
  const ends = (row: Row, at: number): boolean => row.kind === "assistant" && (rows[at + 1]?.kind ?? "user") === "user";
  return new Set(rows.filter(ends).map(({ key }) => key));
}

/** A result is drawn in the row of its call. */
export function holdsMessage(item: Item, index: number): boolean {
  return item.index === index || (item.kind === "tool" && item.result?.index === index);
}
