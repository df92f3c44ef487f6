import { Refusal } from "../../protocol/refusal.ts";
import type { Steps } from "../../store/steps.ts";
import { nearestLine } from "./nearest.ts";
import { lineEndsOf, occurrences, withLf, withoutBom } from "./text-file.ts";

interface Hunk {
  original: string[];
  updated: string[];
}

/** A hunk, or what it has between two placeholders. */
interface Part extends Hunk {
  number: number;
}

interface Match {
  start: number;
  end: number;
}

interface Replacement extends Match {
  number: number;
  text: string;
}

const OPEN = "<<<<<<< ORIGINAL";
const DIVIDE = "=======";
const CLOSE = ">>>>>>> UPDATED";
const UNCHANGED = "Nothing was changed.";
const MOST_HUNKS = 200;
const MOST_NAMED = 10;
const LONGEST_QUOTE = 200;
/** gptme's mark for lines that a hunk leaves out, and leaves as they are. */
const PLACEHOLDER = /^[ \t]*(#|\/\/|") \.\.\./;
const SPACES_ALONE = /(?<=^|\n)[ \t]+(?=\n|$)/g;

/** A hunk that is not in the file. `quoting` is the same message with the file's nearest line in it. */
export class HunkMissed extends Refusal {
  readonly quoting: string;

  constructor(number: number, original: string[], file: string) {
    const lines = file.replace(/\n$/, "").split("\n");
    const near = nearestLine(lines, original);
    const missed = `Hunk ${number} was not found in the file.`;
    const advice = `Read the file, and quote it exactly, with its indentation. ${UNCHANGED}`;
    const where = near ? `The nearest line is ${near.inFile + 1}` : "No line is like it";
    super("invalid", `${missed} ${where}. ${advice}`);
    const [found = "", sought = ""] = near ? [lines[near.inFile], original[near.inHunk]] : [];
    this.quoting = near ? `${missed} ${where}:\n${contrast(found, sought)}\n${advice}` : this.message;
  }
}

/** Applies every hunk or refuses. All are matched against the file as it is, whatever its line ends. */
export function* applyPatch(file: string, patch: string): Steps<string> {
  const plain = withLf(file);
  const parts = parseHunks(patch).flatMap((hunk, at) => partsOf(plain, hunk, at + 1));
  if (parts.length > MOST_HUNKS) throw refusal(`A patch may change ${MOST_HUNKS} places. Split it.`);
  const findLoosely = looseFinder(plain);
  const replacements: Replacement[] = [];
  for (const part of parts) {
    replacements.push(place(plain, part, findLoosely));
    yield;
  }
  replacements.sort((a, b) => a.start - b.start);
  const inFile = offsetsIn(file);
  const withLineEnds = lineEndsOf(file);
  const pieces: string[] = [];
  let copied = 0;
  for (const [at, { number, start, end, text }] of replacements.entries()) {
    const previous = replacements[at - 1];
    if (previous && (start < previous.end || start === previous.start)) {
      throw refusal(`Hunks ${previous.number} and ${number} overlap. Join them into one.`);
    }
    pieces.push(file.slice(copied, inFile(start)), withLineEnds(text));
    copied = inFile(end);
  }
  return pieces.join("") + file.slice(copied);
}

function parseHunks(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  let side: keyof Hunk | null = null;
  // The divider of a merge conflict that a hunk quotes is text.
  let inConflict = false;
  for (const line of withLf(withoutBom(patch)).split("\n")) {
    const marker = line.trimEnd();
    const hunk = hunks.at(-1);
    if (marker === OPEN) {
      if (side) throw refusal(`Hunk ${hunks.length} has no "${CLOSE}" line.`);
      if (hunks.length === MOST_HUNKS) throw refusal(`A patch may have ${MOST_HUNKS} hunks. Split it.`);
      hunks.push({ original: [], updated: [] });
      side = "original";
    } else if (!side || !hunk) {
      if (marker === DIVIDE || marker === CLOSE) throw refusal(`A "${marker}" line has no "${OPEN}" line before it.`);
    } else if (marker === CLOSE) {
      if (side === "original") throw refusal(`Hunk ${hunks.length} has no "${DIVIDE}" line.`);
      side = null;
      inConflict = false;
    } else if (marker === DIVIDE && !inConflict) {
      if (side === "updated")
        throw refusal(`Hunk ${hunks.length} has two "${DIVIDE}" lines. Leave one out, or use save.`);
      side = "updated";
    } else {
      if (/^(<{7}|>{7}) /.test(line)) inConflict = line.startsWith("<");
      hunk[side].push(line);
    }
  }
  if (side) throw refusal(`Hunk ${hunks.length} has no "${CLOSE}" line.`);
  if (hunks.length === 0)
    throw refusal(`The patch has no hunk. Write: ${OPEN}, old lines, ${DIVIDE}, new lines, ${CLOSE}.`);
  return hunks;
}

function partsOf(file: string, { original, updated }: Hunk, number: number): Part[] {
  const [before, after] = [splitAtPlaceholders(original), splitAtPlaceholders(updated)];
  const whole = [{ number, original, updated }];
  if (before.length === 1 && after.length === 1) return whole;
  // The file may really have such lines.
  if (after.length <= before.length && file.includes(original.join("\n"))) return whole;
  if (before.length !== after.length) {
    throw refusal(
      `Hunk ${number} has ${before.length - 1} placeholders such as "# ..." in its old lines and ${after.length - 1} ` +
        "in its new ones. Each stands for lines that stay, so give both sides the same, or write the lines out. " +
        "To add such a line as text, use save.",
    );
  }
  return before
    .map((lines, at) => ({ number, original: lines, updated: after[at] ?? [] }))
    .filter((part) => part.original.join("\n") !== part.updated.join("\n"));
}

function splitAtPlaceholders(lines: string[]): string[][] {
  const runs: string[][] = [[]];
  for (const line of lines) {
    if (PLACEHOLDER.test(line)) runs.push([]);
    else runs.at(-1)?.push(line);
  }
  return runs;
}

function place(
  file: string,
  { original, updated, number }: Part,
  findLoosely: (sought: string) => Match[],
): Replacement {
  const sought = original.join("\n");
  if (sought === "" && file !== "")
    throw refusal(`Hunk ${number} has no original text. Quote the lines beside the change.`);
  const exact = find(file, sought);
  const matches = exact.length > 0 ? exact : findLoosely(sought);
  const [match] = matches;
  if (!match) throw new HunkMissed(number, original, file);
  if (matches.length > 1) {
    const lines = matches.slice(0, MOST_NAMED).map(({ start }) => lineAt(file, start));
    const where = `${lines.join(", ")}${matches.length > MOST_NAMED ? " and more" : ""}`;
    throw refusal(`Hunk ${number} matches more than once, at lines ${where}. Quote more lines around it.`);
  }
  const { start, end } = match;
  // Whole lines replaced by none leave no empty line behind.
  const takesLines = updated.length === 0 && (start === 0 || file[start - 1] === "\n") && file[end] === "\n";
  return { number, start, end: takesLines ? end + 1 : end, text: updated.join("\n") };
}

function find(text: string, sought: string): Match[] {
  const matches: Match[] = [];
  for (let at = text.indexOf(sought); at >= 0 && matches.length <= MOST_NAMED; at = text.indexOf(sought, at + 1)) {
    matches.push({ start: at, end: at + sought.length });
    if (text === "") break;
  }
  return matches;
}

/** Finds text with every line of nothing but spaces and tabs taken as empty, since no reader can see the difference. */
function looseFinder(file: string): (sought: string) => Match[] {
  let emptied: string | undefined;
  const gaps: { at: number; length: number }[] = [];
  const inFile = (offset: number): number => gaps.reduce((sum, gap) => (gap.at < sum ? sum + gap.length : sum), offset);
  return (sought) => {
    emptied ??= file.replace(SPACES_ALONE, (spaces, at: number) => {
      gaps.push({ at, length: spaces.length });
      return "";
    });
    if (sought.trim() === "") return [];
    const matches = find(emptied, sought.replace(SPACES_ALONE, ""));
    return matches.map(({ start, end }) => {
      const after = inFile(end);
      // A last line that is blank stands for all of the file's blank line.
      const rest = /\n[ \t]*$/.test(sought) ? (gaps.find(({ at }) => at === after)?.length ?? 0) : 0;
      return { start: inFile(start), end: after + rest };
    });
  };
}

/** Two lines in quotes, so that their spaces show. Long ones are cut to where they begin to differ. */
function contrast(found: string, sought: string): string {
  let same = 0;
  while (same < found.length && found[same] === sought[same]) same++;
  const from = Math.max(0, same - LONGEST_QUOTE / 2);
  const quoted = (line: string): string =>
    (from > 0 ? "…" : "") +
    JSON.stringify(line.slice(from, from + LONGEST_QUOTE)) +
    (line.length > from + LONGEST_QUOTE ? "…" : "");
  return `the file has ${quoted(found)}\nthe hunk has ${quoted(sought)}`;
}

function lineAt(file: string, offset: number): number {
  return occurrences(file.slice(0, offset), "\n") + 1;
}

/** Turns offsets in the file without its CRs into offsets in the file. They must be asked for in rising order. */
function offsetsIn(file: string): (offset: number) => number {
  let dropped = 0;
  let next = file.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next < offset + dropped; next = file.indexOf("\r\n", next + 2)) dropped++;
    return offset + dropped;
  };
}

function refusal(cause: string): Refusal {
  return new Refusal("invalid", `${cause} ${UNCHANGED}`);
}
