import { Refusal } from "../../protocol/refusal.ts";
import { lineEndsOf, occurrences, withLf, withoutBom } from "./text-file.ts";

interface Hunk {
  original: string[];
  updated: string[];
}

interface Replacement {
  number: number;
  start: number;
  end: number;
  text: string;
}

const OPEN = "<<<<<<< ORIGINAL";
const DIVIDE = "=======";
const CLOSE = ">>>>>>> UPDATED";
const MOST_HUNKS = 200;
const MOST_NAMED = 10;

/** Applies every hunk or refuses. All are matched against the file as it is, whatever its line ends. */
export function applyPatch(file: string, patch: string): string {
  const plain = withLf(file);
  const replacements = parseHunks(patch)
    .map((hunk, at) => place(plain, hunk, at + 1))
    .sort((a, b) => a.start - b.start);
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

function place(file: string, { original, updated }: Hunk, number: number): Replacement {
  const sought = original.join("\n");
  if (sought === "" && file !== "")
    throw refusal(`Hunk ${number} has no original text. Quote the lines beside the change.`);
  const starts: number[] = [];
  for (let at = file.indexOf(sought); at >= 0 && starts.length <= MOST_NAMED; at = file.indexOf(sought, at + 1)) {
    starts.push(at);
    if (file === "") break;
  }
  const [start] = starts;
  if (start === undefined) throw refusal(`Hunk ${number} was not found in the file. ${nearestTo(original, file)}`);
  if (starts.length > 1) {
    const lines = starts.slice(0, MOST_NAMED).map((at) => lineAt(file, at));
    const where = `${lines.join(", ")}${starts.length > MOST_NAMED ? " and more" : ""}`;
    throw refusal(`Hunk ${number} matches more than once, at lines ${where}. Quote more lines around it.`);
  }
  const end = start + sought.length;
  // Whole lines replaced by none leave no empty line behind.
  const takesLines = updated.length === 0 && (start === 0 || file[start - 1] === "\n") && file[end] === "\n";
  return { number, start, end: takesLines ? end + 1 : end, text: updated.join("\n") };
}

function nearestTo(original: string[], file: string): string {
  const first = original.find((line) => line.trim() !== "")?.trim();
  const at = first === undefined ? -1 : file.indexOf(first);
  const advice = "Read the file, and quote it exactly, with its indentation.";
  return at < 0 ? advice : `Its first line is like line ${lineAt(file, at)}. ${advice}`;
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
  return new Refusal("invalid", `${cause} Nothing was changed.`);
}
