import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";

/** A file's text, or why it cannot go to the model. A pipe or a device is never opened. */
export async function readPromptFile(path: string, mostBytes: number): Promise<{ text: string } | { fault: string }> {
  try {
    const info = await stat(path);
    if (!info.isFile()) return { fault: "it is not a file" };
    if (info.size > mostBytes) return { fault: `it is over ${Math.floor(mostBytes / 1000)} KB` };
    const bytes = await readFile(path);
    if (!isUtf8(bytes) || bytes.includes(0)) return { fault: "it is not UTF-8 text" };
    return { text: new TextDecoder().decode(bytes).replaceAll("\r\n", "\n") };
  } catch {
    return { fault: "it cannot be read" };
  }
}
