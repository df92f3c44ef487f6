import { eastAsianWidth } from "get-east-asian-width";
import { visible } from "../../../protocol/visible.ts";

export const TAB = "    ";

const PRINTABLE_ASCII = /^[ -~]*$/;
/** Latin letters, punctuation and symbols, of which none joins its neighbour. */
const UNJOINED = /^[\0-\u02ff\u2010-\u205f\u2190-\u2bff]*$/;
const ONE_EMOJI = /^\p{Emoji}(\p{Emoji_Modifier}|\ufe0f\u20e3?)?(\u200d\p{Emoji}(\p{Emoji_Modifier}|\ufe0f)?){0,3}$/u;
/** The range is the vowels and finals of Hangul, which join the letter before them. */
const NO_WIDTH = /[\p{Nonspacing_Mark}\p{Enclosing_Mark}\p{Format}\u1160-\u11ff]/gu;
/** Intl.Segmenter takes quadratic time in the length of its input. */
const SEGMENTED_AT_ONCE = 256;

let segmenter: Intl.Segmenter | undefined;

/** The characters of a text as a reader counts them. */
export function* clusters(text: string): Iterable<string> {
  if (UNJOINED.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (let at = 0; at < text.length; ) {
    const found = Array.from(segmenter.segment(text.slice(at, at + SEGMENTED_AT_ONCE)), ({ segment }) => segment);
    // The last may be cut, and half a surrogate pair may belong to the one before it.
    if (at + SEGMENTED_AT_ONCE < text.length && found.length > 2) found.length -= 2;
    for (const cluster of found) {
      at += cluster.length;
      yield cluster;
    }
  }
}

/** The columns that a character takes when it is shown: a control takes those of its escape. */
function clusterWidth(cluster: string): number {
  const code = cluster.codePointAt(0) ?? 0;
  if (cluster.length === 1 && code >= 0x20 && code < 0x7f) return 1;
  if (cluster === "\t") return TAB.length;
  const shown = visible(cluster);
  if (shown !== cluster) return shown.length;
  const isFlag = code >= 0x1f1e6 && code <= 0x1f1ff && cluster.length <= 4;
  if (isFlag || (cluster.length > 1 && ONE_EMOJI.test(cluster))) return 2;
  // A terminal gives its own cells to each other part, so a long cluster could push what follows off the row.
  const parts = Array.from(cluster.replace(NO_WIDTH, ""), (part) => eastAsianWidth(part.codePointAt(0) ?? 0));
  return parts.reduce((sum, cells) => sum + cells, 0);
}

export function textWidth(text: string): number {
  if (PRINTABLE_ASCII.test(text)) return text.length;
  let width = 0;
  for (const cluster of clusters(text)) width += clusterWidth(cluster);
  return width;
}

/** The length of the longest start of a text that fits. */
export function fittingLength(text: string, width: number): number {
  let length = 0;
  let used = 0;
  for (const cluster of clusters(text)) {
    used += clusterWidth(cluster);
    if (used > width) break;
    length += cluster.length;
  }
  return length;
}

/** The offsets at which the rows of one line begin. Between words, one space may hang over the edge. */
export function rowStarts(text: string, width: number, breaks: "words" | "anywhere"): number[] {
  const starts = [0];
  if (width === Infinity || (text.length <= width && PRINTABLE_ASCII.test(text))) return starts;
  let at = 0;
  let used = 0;
  let word = { at: 0, used: 0 };
  for (const cluster of clusters(text)) {
    const cells = clusterWidth(cluster);
    const isGap = breaks === "words" && cluster === " ";
    while (used > 0 && used + cells > width + (isGap ? 1 : 0)) {
      const from = word.used > 0 ? word : { at, used };
      starts.push(from.at);
      used -= from.used;
      word = { at: 0, used: 0 };
    }
    at += cluster.length;
    used += cells;
    if (isGap || (breaks === "words" && cells === 2)) word = { at, used };
  }
  return starts;
}
