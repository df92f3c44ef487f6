import { isUtf8 } from "node:buffer";
import { canonical } from "../../config/paths.ts";
import { pinned, readBounded } from "../../config/read.ts";
import { isRefusal } from "../../protocol/refusal.ts";

export const LARGEST_PROMPT_FILE = 200_000;

export type PromptFile = { text: string; bytes: Buffer } | { fault: string };

/** A file's text, or why it cannot go to the model. */
export function readPromptFile(path: string, mostBytes = LARGEST_PROMPT_FILE): PromptFile {
  try {
    const bytes = readBounded(path, mostBytes);
    if (bytes.toString("latin1", 0, 5) === "%PDF-") return { fault: "it is a PDF, and only text and images are sent" };
    if (!isUtf8(bytes) || bytes.includes(0)) return { fault: "it is not UTF-8 text" };
    return { text: new TextDecoder().decode(bytes).replaceAll("\r\n", "\n"), bytes };
  } catch (error) {
    return { fault: isRefusal(error) ? error.message : "it cannot be read" };
  }
}

/** For a file that loads unasked, and that confined work may swap for a link: `mayRead` judges what is really opened. */
export function readCheckedFile(path: string, mayRead: (place: string) => boolean, mostBytes?: number): PromptFile {
  const place = canonical(path);
  if (!mayRead(place)) return { fault: "it is not the model's to read" };
  try {
    const opened = pinned(place);
    const read = readPromptFile(opened.path, mostBytes);
    opened.release();
    return read;
  } catch {
    return { fault: "it cannot be read" };
  }
}
