import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { readBytes } from "../../config/read.ts";
import { refuseOver } from "../../protocol/limits.ts";
import { Refusal } from "../../protocol/refusal.ts";

export const LARGEST_EDIT = 16 * 1024 * 1024;
export const BOM = "\ufeff";

/** The exact text of a file that can be edited without harm, or `null` if there is no such file. */
export function readEditable(place: string, opened = place): string | null {
  const stats = statSync(opened, { throwIfNoEntry: false });
  if (!stats) return null;
  if (!stats.isFile())
    throw new Refusal("invalid", `${place} is ${stats.isDirectory() ? "a folder" : "not a regular file"}.`);
  refuseOver(LARGEST_EDIT, stats.size, place);
  const bytes = readBytes(opened, LARGEST_EDIT);
  if (!isUtf8(bytes) || bytes.includes(0)) {
    throw new Refusal(
      "invalid",
      `${place} is not UTF-8 text, so it was left as it is. Convert or change it in the shell.`,
    );
  }
  return bytes.toString();
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Gives new text CRLF line ends if most lines of the file have them. */
export function lineEndsOf(file: string): (text: string) => string {
  const isCrlf = occurrences(file, "\r\n") * 2 > occurrences(file, "\n");
  return (text) => (isCrlf ? text.replace(/\r?\n/g, "\r\n") : text);
}

/** A call written as text cannot say whether its last line is ended. */
export function withFinalNewline(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

export function occurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}
