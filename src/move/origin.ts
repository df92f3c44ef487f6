import { createHash } from "node:crypto";
import { join } from "node:path";
import { readStart } from "../config/read.ts";
import { LOG_FILE } from "../store/ids.ts";

/** Names a conversation by its first line, whose time is in microseconds. */
export function originOf(folder: string): string {
  const [first = ""] = readStart(join(folder, LOG_FILE), 1024 * 1024)
    .toString("latin1")
    .split("\n", 1);
  return createHash("sha256").update(first).digest("hex").slice(0, 16);
}
