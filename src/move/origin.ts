import { join } from "node:path";
import { shortHash } from "../config/hash.ts";
import { readStart } from "../config/read.ts";
import { LOG_FILE } from "../store/ids.ts";
import { decodeLine } from "../store/line.ts";

/** Names a conversation by the time and the text of its first message. gptme keeps those, but not the line's bytes. */
export function originOf(folder: string): string {
  const [first = ""] = readStart(join(folder, LOG_FILE), 1024 * 1024)
    .toString()
    .split("\n", 1);
  const message = decodeLine(first);
  // Python leaves out a fraction of a second that is zero.
  const name = typeof message === "string" ? first : `${message.timestamp?.replace(".000000", "")} ${message.content}`;
  return shortHash(name);
}
