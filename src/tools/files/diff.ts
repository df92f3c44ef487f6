import { structuredPatch } from "diff";
import { startOf } from "../text.ts";
import { withLf, withoutBom } from "./text-file.ts";

/** `null` stands for a file that does not exist. */
export interface Comparison {
  path: string;
  before: string | null;
  after: string | null;
  /** A diff is written for each. Past that many characters it stops, with a `\` line that says so. */
  limits: number[];
  /** The search for a shortest diff is quadratic in the lines that differ, so it gives up after this many. */
  mostEdits?: number;
}

export interface Difference {
  added: number;
  removed: number;
  /** A unified diff for each limit. */
  diffs: string[];
  /** If not, all between the common ends is one change. */
  isShortest: boolean;
}

interface Hunk {
  oldStart: number;
  newStart: number;
  lines: string[];
}

const CONTEXT = 3;
const NO_NEWLINE = "\\ No newline at end of file";

/** The BOM and CRs are not shown, since edits keep them. */
export function difference({ path, before, after, limits, mostEdits = 2000 }: Comparison): Difference {
  const [old = [], now = []] = [before, after].map(
    (text) => withLf(withoutBom(text ?? "")).match(/[^\n]*\n|[^\n]+/g) ?? [],
  );
  const { hunks, isShortest } = hunksBetween(old, now, mostEdits);
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const header = [`--- ${before === null ? "/dev/null" : path}`, `+++ ${after === null ? "/dev/null" : path}`];
  return {
    added: countOf(lines, "+"),
    removed: countOf(lines, "-"),
    diffs: limits.map((limit) => `${[...header, ...formatted(hunks, lines.length, limit)].join("\n")}\n`),
    isShortest,
  };
}

function hunksBetween(
  oldLines: string[],
  newLines: string[],
  mostEdits: number,
): { hunks: Hunk[]; isShortest: boolean } {
  const shorter = Math.min(oldLines.length, newLines.length);
  let head = 0;
  while (head < shorter && oldLines[head] === newLines[head]) head++;
  let tail = 0;
  while (tail < shorter - head && oldLines.at(-1 - tail) === newLines.at(-1 - tail)) tail++;
  const start = Math.max(head - CONTEXT, 0);
  const middle = (lines: string[]): string => lines.slice(start, lines.length - Math.max(tail - CONTEXT, 0)).join("");

  const bounds = { context: CONTEXT, maxEditLength: mostEdits, timeout: 1000 };
  const isReplaced = head + tail < shorter;
  const found = isReplaced && structuredPatch("", "", middle(oldLines), middle(newLines), "", "", bounds);
  const placed = (hunk: Hunk): Hunk => ({ ...hunk, oldStart: hunk.oldStart + start, newStart: hunk.newStart + start });
  if (found) return { hunks: found.hunks.map(placed), isShortest: true };
  if (!isReplaced && oldLines.length === newLines.length) return { hunks: [], isShortest: true };
  const marked = (sign: string, lines: string[]): string[] =>
    lines.flatMap((line) => (line.endsWith("\n") ? sign + line.slice(0, -1) : [sign + line, NO_NEWLINE]));
  const lines = [
    ...marked(" ", oldLines.slice(start, head)),
    ...marked("-", oldLines.slice(head, oldLines.length - tail)),
    ...marked("+", newLines.slice(head, newLines.length - tail)),
    ...marked(" ", oldLines.slice(oldLines.length - tail).slice(0, CONTEXT)),
  ];
  return { hunks: [placed({ oldStart: 1, newStart: 1, lines })], isShortest: !isReplaced };
}

function* formatted(hunks: Hunk[], total: number, limit: number): Generator<string> {
  let room = limit;
  let whole = 0;
  for (const { oldStart, newStart, lines } of hunks) {
    const shown: string[] = [];
    for (const line of lines) {
      if (room <= 1) break;
      shown.push(startOf(line, room));
      if (line.length <= room) whole++;
      room -= line.length + 1;
    }
    if (shown.length === 0) break;
    const range = (start: number, sign: string): string => {
      const count = countOf(shown, " ") + countOf(shown, sign);
      return `${sign}${count === 0 ? start - 1 : start},${count}`;
    };
    yield `@@ ${range(oldStart, "-")} ${range(newStart, "+")} @@`;
    yield* shown;
  }
  if (whole < total) yield `\\ The diff is cut here: ${total - whole} more lines`;
}

function countOf(lines: string[], sign: string): number {
  return lines.reduce((count, line) => count + Number(line[0] === sign), 0);
}
