import { isUtf8 } from "node:buffer";
import { readBounded } from "../../config/read.ts";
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
