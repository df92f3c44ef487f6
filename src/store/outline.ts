import { existsSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import { replaceFile } from "../config/write.ts";
import { build } from "../protocol/build.ts";
import { tryJson } from "../protocol/json.ts";
import type { Todo } from "../protocol/message.ts";
import type { History } from "../protocol/state.ts";
import { parseLog } from "./read.ts";

export const OUTLINE_FILE = "segue-outline.json";

/** What a host needs of a long log to show its end, so that parsing the rest can wait. */
export interface Outline {
  /** The last page. */
  history: Omit<History, "revision">;
  todos: readonly Todo[];
  replacesShell: boolean;
  replacesPython: boolean;
}

/** The page's messages stay in the log alone. */
interface Kept extends Omit<Outline, "history">, Pick<History, "start" | "ids"> {
  of: string;
}

/** `stamp` names the log as it is. Another build may read the same log otherwise. */
const keyOf = (stamp: string): string => `${stamp} ${build.time}`;

/** It only saves time, so a failure is no trouble. */
export function writeOutline(folder: string, stamp: string, { history: { start, ids }, ...rest }: Outline): void {
  const kept: Kept = { of: keyOf(stamp), start, ids, ...rest };
  try {
    replaceFile(join(folder, OUTLINE_FILE), `${JSON.stringify(kept)}\n`, { sync: false });
  } catch {}
}

/** `null` unless one was left for this very log. */
export function readOutline(folder: string, stamp: string, log: Buffer): Outline | null {
  const file = join(folder, OUTLINE_FILE);
  try {
    const kept = existsSync(file) ? (tryJson(readBytes(file).toString()) as Kept | null) : null;
    if (kept?.of !== keyOf(stamp)) return null;
    const { of: _of, start, ids, ...rest } = kept;
    const { messages } = parseLog(lastLines(log, ids.length));
    return messages.length === ids.length ? { history: { start, ids, messages }, ...rest } : null;
  } catch {
    return null;
  }
}

function lastLines(bytes: Buffer, count: number): Buffer {
  let feed = bytes.length - 1;
  for (let left = count; left > 0 && feed > 0; left--) feed = bytes.lastIndexOf(0x0a, feed - 1);
  return bytes.subarray(feed + 1);
}
