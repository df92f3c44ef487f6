import { lstatSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../protocol/refusal.ts";

/** Not in TMPDIR or XDG_RUNTIME_DIR: they differ between a desktop, SSH and cron. */
export function userTemporaryFolder(): string {
  return `/tmp/segue-${process.getuid?.()}`;
}

/** Makes a folder in the user's temporary one if need be, and checks that no other user can reach into either. */
export function openPrivateFolder(path: string): string {
  for (const folder of [dirname(path), path]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stat = lstatSync(folder);
    if (!stat.isDirectory() || stat.uid !== process.getuid?.() || (stat.mode & 0o077) !== 0) {
      throw new Refusal("storage", `${folder} is not a private folder of yours. Remove it, and try again.`);
    }
  }
  return path;
}
