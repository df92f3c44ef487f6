import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../config/places.ts";

const READ_BYTES = 1024 * 1024;
const LONGEST_ENTRY = 100_000;

/** What was typed before, in gptme's `history.pt`: prompt_toolkit's format, where each line of an entry follows a `+`. */
export interface InputHistory {
  /** The latest entries, oldest first. */
  read(): string[];
  add(text: string): void;
}

/** The history is a convenience, so a file that cannot be read or written never stands in a prompt's way. */
export function inputHistory({ data }: Places): InputHistory {
  const file = join(data, "history.pt");
  return {
    read() {
      try {
        return parse(tailOf(file));
      } catch {
        return [];
      }
    },
    add(text) {
      if (text.length > LONGEST_ENTRY) return;
      const time = new Date().toISOString().replace("T", " ").replace("Z", "");
      try {
        mkdirSync(data, { recursive: true });
        appendFileSync(file, `\n# ${time}\n+${text.split("\n").join("\n+")}\n`, { mode: 0o600 });
      } catch {}
    },
  };
}

function tailOf(file: string): string {
  const descriptor = openSync(file, "r");
  try {
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.alloc(Math.min(size, READ_BYTES));
    readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
    const text = new TextDecoder().decode(bytes);
    return size > READ_BYTES ? text.slice(text.indexOf("\n#")) : text;
  } finally {
    closeSync(descriptor);
  }
}

function parse(text: string): string[] {
  const entries: string[] = [];
  let lines: string[] = [];
  for (const line of [...text.split(/\r?\n/), ""]) {
    if (line.startsWith("+")) lines.push(line.slice(1));
    else if (lines.length > 0) {
      entries.push(lines.join("\n"));
      lines = [];
    }
  }
  return entries;
}
