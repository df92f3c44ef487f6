// The parsers take more than linear time for some inputs, and React and the browser recurse on what they give.

const LONGEST_PARSED = 12_000;
const LONGEST_WORD = 2000;
const MOST_LINES = 1000;
const MOST_MARKS = 2000;
const MOST_CELLS = 10_000;
const DEEPEST = 60;
/** A line that opens twenty quotations or lists at once, or an item that is indented as far. */
const DEEP_NESTING = /^(?:[ \t]{0,8}(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){20}|^(?: {4}|\t){20,}[ \t]{0,3}[-*+>\d]/m;

/** Markdown for which this is false shows as it was written. */
export function parsesQuickly(text: string): boolean {
  if (text.length > LONGEST_PARSED || DEEP_NESTING.test(text)) return false;
  const lines = text.split(/\r\n?|\n/);
  // A short row is filled up to the width of its table.
  const columns = Math.max(...lines.map((line) => line.split("|").length));
  if (lines.length > MOST_LINES || columns * lines.length > MOST_CELLS) return false;
  return text.split(/[*_~[\]<]/).length <= MOST_MARKS && text.split(/\s/).every((word) => word.length <= LONGEST_WORD);
}

export interface Tree {
  type: string;
  value?: string;
  children?: Tree[];
}

export function isTooDeep({ children = [] }: Tree, depth = 0): boolean {
  return depth > DEEPEST || children.some((child) => isTooDeep(child, depth + 1));
}
