import { counted } from "../../../protocol/amounts.ts";

/** A stretch of a text that is shown as its label. A list of them is in order, and none overlaps another. */
export interface Fold {
  start: number;
  end: number;
  label: string;
}

const LONG_PASTE = { lines: 10, characters: 1000 };

/** The label of a paste that is long enough to be folded. */
export function pasteLabel(text: string): string | null {
  const lines = text.trimEnd().split("\n").length;
  if (lines > LONG_PASTE.lines) return `[pasted ${counted(lines, "line")}]`;
  return text.length > LONG_PASTE.characters ? `[pasted ${counted(text.length, "character")}]` : null;
}

/** The folds once `length` characters have replaced those from `from` to `to`. A fold that this cuts into is opened. */
export function foldsAfter(folds: readonly Fold[], from: number, to: number, length: number): Fold[] {
  const shift = length - (to - from);
  return folds.flatMap((fold) => {
    if (fold.end <= from) return fold;
    return fold.start >= to ? { ...fold, start: fold.start + shift, end: fold.end + shift } : [];
  });
}

/** The folds that lie in the start or the end that two texts share. */
export function foldsKept(folds: readonly Fold[], before: string, after: string): Fold[] {
  if (folds.length === 0) return [];
  const most = Math.min(before.length, after.length);
  let head = 0;
  while (head < most && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return foldsAfter(folds, head, before.length - tail, after.length - tail - head);
}

export function foldedText(folds: readonly Fold[], text: string): string {
  const parts = folds.map(({ start, label }, at) => text.slice(folds[at - 1]?.end ?? 0, start) + label);
  return parts.join("") + text.slice(folds.at(-1)?.end ?? 0);
}

/** Where an offset that is outside all folds lies in the folded text. */
export function foldedOffset(folds: readonly Fold[], offset: number): number {
  return folds.reduce((at, { start, end, label }) => (end <= offset ? at - (end - start) + label.length : at), offset);
}

/** The reverse. An offset inside a label goes on to the fold's end, or back to its start. */
export function unfoldedOffset(folds: readonly Fold[], offset: number, forward: boolean): number {
  let at = offset;
  for (const { start, end, label } of folds) {
    if (at <= start) break;
    if (at < start + label.length) return forward ? end : start;
    at += end - start - label.length;
  }
  return at;
}
