/** The place in a file that is most like a hunk which missed: a line of each, by index, where the two differ. */
export interface Nearest {
  inFile: number;
  inHunk: number;
}

const LONGEST_COMPARED = 200;
const LEAST_LIKENESS = 0.5;

export function nearestLine(file: string[], hunk: string[]): Nearest | null {
  const start = bestStart(file, hunk) ?? likeliestStart(file, hunk);
  if (start === undefined) return null;
  const inHunk = hunk.findIndex((line, at) => {
    const found = file[start + at];
    return found !== undefined && found !== line && `${found}${line}`.trim() !== "";
  });
  if (inHunk >= 0) return { inFile: start + inHunk, inHunk };
  // The hunk reaches past an end of the file.
  return start < 0 ? { inFile: 0, inHunk: 0 } : { inFile: file.length - 1, inHunk: hunk.length - 1 };
}

/** Where the most of the hunk's text lines up with the file, indentation aside. */
function bestStart(file: string[], hunk: string[]): number | undefined {
  const places = new Map(hunk.map((line, at) => [line.trim(), at]));
  const votes = new Map<number, number>();
  let best = { start: 0, weight: 0 };
  for (const [at, line] of file.entries()) {
    const text = line.trim();
    const place = places.get(text);
    // A lone bracket says nothing of the place.
    if (place === undefined || !/[\p{L}\p{N}]/u.test(text)) continue;
    const weight = (votes.get(at - place) ?? 0) + text.length;
    votes.set(at - place, weight);
    if (weight > best.weight) best = { start: at - place, weight };
  }
  return best.weight > 0 ? best.start : undefined;
}

/** With no line in common: by the line that shares the most pairs of characters with the hunk's longest one. */
function likeliestStart(file: string[], hunk: string[]): number | undefined {
  const longest = hunk.reduce((one, other) => (other.trim().length > one.trim().length ? other : one), "");
  const sought = pairsOf(longest);
  let best = { at: -1, likeness: LEAST_LIKENESS };
  for (const [at, line] of file.entries()) {
    const pairs = pairsOf(line);
    let shared = 0;
    for (const pair of pairs) if (sought.has(pair)) shared++;
    const likeness = (2 * shared) / (pairs.size + sought.size);
    if (likeness > best.likeness) best = { at, likeness };
  }
  return best.at < 0 ? undefined : best.at - hunk.indexOf(longest);
}

function pairsOf(line: string): Set<number> {
  const text = line.trim().slice(0, LONGEST_COMPARED);
  const pairs = new Set<number>();
  for (let at = 1; at < text.length; at++) pairs.add((text.charCodeAt(at - 1) << 16) | text.charCodeAt(at));
  return pairs;
}
