import { stat } from "node:fs/promises";
import { basename, isAbsolute } from "node:path";
import { readBytes } from "../config/read.ts";
import { holdsSecrets } from "../config/secrets.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import type { Link } from "../protocol/link.ts";
import { isCommand, shellCommandOf } from "../protocol/outcome.ts";
import { wordsOf } from "../protocol/words.ts";

const MOST_FILES = 20;

/**
 * Uploads the files of this machine that a prompt names by their whole path, as a terminal writes a dropped file, unless
 * the host's machine has that path too. Gives their paths there.
 */
export async function uploadDropped(
  link: Link,
  text: string,
  tell: (text: string) => void,
): Promise<string[] | undefined> {
  if (isCommand(text) || shellCommandOf(text) !== null) return undefined;
  const here = new Map<string, number>();
  for (const { readings, how } of wordsOf(text)) {
    for (const path of how === "passing" ? readings.filter((reading) => isAbsolute(reading)) : []) {
      const stats = await stat(path).catch(() => null);
      if (stats?.isFile() && !holdsSecrets(path)) here.set(path, stats.size);
    }
  }
  if (here.size === 0) return undefined;
  for (const { path } of await link.request("input/preview", { text })) here.delete(path);
  const uploaded: string[] = [];
  for (const [path, size] of [...here].slice(0, MOST_FILES)) {
    refuseOver(limits.attachment, size, path);
    const base64 = readBytes(path, limits.attachment).toString("base64");
    uploaded.push((await link.request("attachment/add", { name: basename(path), base64 })).path);
    tell(`Uploaded ${path} to ${link.machine?.name}.`);
  }
  return uploaded.length > 0 ? uploaded : undefined;
}
