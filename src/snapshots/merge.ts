import { diffArrays } from "diff";

/** The lines from `from` up to `to` of the base give way to `lines`. */
interface Edit {
  from: number;
  to: number;
  lines: string[];
}

/** The search for a shortest diff is quadratic. Past these bounds, all between the common ends is one edit. */
const BOUNDS = { maxEditLength: 5000, timeout: 2000 };

/**
 * Both sides' changes to a base, byte for byte; `null` if they change the same line. Not git's merge, which also takes
 * changes to neighbouring lines for a clash.
 */
export function mergeThreeWays(base: Buffer, ours: Buffer, theirs: Buffer, timeout = BOUNDS.timeout): Buffer | null {
  if ([base, ours, theirs].some((bytes) => bytes.includes(0))) return null;
  const [old = [], ...sides] = [base, ours, theirs].map(
    (bytes): string[] => bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [],
  );
  const edits = sides
    .flatMap((side) => editsBetween(old, side, timeout))
    .sort((a, b) => a.from - b.from || a.to - b.to);
  const parts: string[] = [];
  let last: Edit | undefined;
  for (const edit of edits) {
    const isAtSamePlace = last?.from === edit.from && last.to === edit.to;
    if (isAtSamePlace && last?.lines.join("") === edit.lines.join("")) continue;
    if (isAtSamePlace || edit.from < (last?.to ?? 0)) return null;
    parts.push(old.slice(last?.to ?? 0, edit.from).join(""), edit.lines.join(""));
    last = edit;
  }
  const pieces = [...parts, old.slice(last?.to ?? 0).join("")].filter((piece) => piece !== "");
  // One side's last line, which has no end, may have come to stand before lines of the other's.
  const ended = pieces.map((piece, at) => (at < pieces.length - 1 && !piece.endsWith("\n") ? `${piece}\n` : piece));
  return Buffer.from(ended.join(""), "latin1");
}

function editsBetween(old: string[], now: string[], timeout: number): Edit[] {
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [removed, added] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)];
  const parts = diffArrays(removed, added, { ...BOUNDS, timeout });
  if (!parts) return [{ from: head, to: head + removed.length, lines: added }];
  const edits: Edit[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    const end = added ? at : at + value.length;
    const edit = edits.at(-1)?.to === at ? edits.pop() : undefined;
    if (added || removed)
      edits.push({ from: edit?.from ?? at, to: end, lines: [...(edit?.lines ?? []), ...(added ? value : [])] });
    else if (edit) edits.push(edit);
    at = end;
  }
  return edits;
}
