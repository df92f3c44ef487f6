import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import { keptFile } from "../config/worktree.ts";
import { makeFolder, writing } from "../config/write.ts";
import { LINK, modeOf, oidOf } from "../snapshots/files.ts";
import type { Version } from "../store/ledger.ts";
import type { Work } from "./work.ts";

/** In the order that `git merge-file` takes them. Their names label the markers. */
const SIDES = ["worktree", "base", "checkout"] as const;

export function hasMarkers(bytes: Buffer | undefined): boolean {
  return /^(<{7} worktree|>{7} checkout)\r?$/m.test(bytes?.toString("latin1") ?? "");
}

/** A version with both sides' changes, and git's markers where they clash. `null` unless both sides are text. */
export async function withMarkers(
  { worktree, store, archive }: Work,
  versions: Record<(typeof SIDES)[number], Version>,
): Promise<Version> {
  const present = Object.values(versions).filter((version) => version !== null);
  if (!versions.worktree || !versions.checkout || present.some((version) => modeOf(version) === LINK)) return null;
  const blobs = await store.blobs(present.map(oidOf));
  const folder = keptFile(worktree, "sides");
  makeFolder(folder);
  try {
    for (const side of SIDES)
      writing(folder, () => writeFileSync(join(folder, side), blobs.get(oidOf(versions[side] ?? "")) ?? ""));
    const options = { cwd: folder, env: { GIT_DIR: store.folder, GIT_CONFIG_NOSYSTEM: "1" } };
    // The exit code counts the conflicts, up to 127. A binary file gives a higher one.
    const isText = await new Promise((resolve) => {
      execFile(`${archive.git}`, ["merge-file", "--diff3", ...SIDES], options, (error) =>
        resolve(!error || (typeof error.code === "number" && error.code < 128)),
      );
    });
    return isText ? `${modeOf(versions.worktree)} ${await store.put(readBytes(join(folder, "worktree")))}` : null;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
