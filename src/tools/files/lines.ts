import { createReadStream } from "node:fs";
import { startOf } from "../text.ts";

export interface Excerpt {
  /** Each is its number, a tab and its text. */
  lines: string[];
  /** The number of the last line that was passed. */
  reached: number;
  /** A limit stopped it, and more lines follow. */
  stopped: boolean;
}

const MOST_LINES = 2000;
const MOST_CHARACTERS = 50_000;
const LONGEST_LINE = 5000;

/** Reads only as far as it must, in fixed memory, so a file of any size will do. */
export async function readLines(place: string, from: number, to: number, signal: AbortSignal): Promise<Excerpt> {
  const lines: string[] = [];
  let number = 1;
  let line = "";
  let length = 0;
  let size = 0;
  const finishLine = (): void => {
    if (number >= from) {
      const text = length > LONGEST_LINE ? `${startOf(line, LONGEST_LINE)} [cut: ${length} characters in all]` : line;
      lines.push(`${number}\t${text.replace(/\r$/, "")}`);
      size += text.length;
    }
    number++;
    line = "";
    length = 0;
  };

  const decoder = new TextDecoder();
  for await (const bytes of createReadStream(place, { signal })) {
    const text = decoder.decode(bytes, { stream: true });
    for (let start = 0; start < text.length; ) {
      if (number > to) return { lines, reached: to, stopped: false };
      if (lines.length >= MOST_LINES || size >= MOST_CHARACTERS) return { lines, reached: number - 1, stopped: true };
      const newline = text.indexOf("\n", start);
      const end = newline < 0 ? text.length : newline;
      if (number >= from && length <= LONGEST_LINE) line += text.slice(start, end);
      length += end - start;
      if (newline >= 0) finishLine();
      start = end + 1;
    }
  }
  line += decoder.decode();
  if (length > 0 || line !== "") finishLine();
  return { lines, reached: number - 1, stopped: false };
}
