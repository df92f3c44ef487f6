import { lstatSync, mkdirSync, readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { Refusal } from "../protocol/refusal.ts";
import { child } from "./paths.ts";

/**
 * The user's folder in /tmp, made if need be: `segue-<uid>`, or if someone else took that name, the first free one of
 * `segue-<uid>.1`, `.2` and so on. The choice rests on /tmp alone, so all of the user's processes agree on it; TMPDIR
 * and XDG_RUNTIME_DIR differ between a desktop, SSH and cron.
 */
export function userTemporaryFolder(parent = "/tmp"): string {
  const usual = child(parent, `segue-${process.getuid?.()}`);
  try {
    if (isPrivate(usual)) return usual;
    // Hosts may be using a spare folder, though the name that was in the way has become free since.
    for (let number = spareInUse(usual) ?? 0; ; number++) {
      const folder = number === 0 ? usual : `${usual}.${number}`;
      makeUnlessTaken(folder);
      if (isPrivate(folder)) return folder;
    }
  } catch {
    // Nothing can be made in /tmp. Whoever opens the folder is told why.
    return usual;
  }
}

/** Makes a folder in the user's temporary one if need be, and checks that no other user can reach into either. */
export function openPrivateFolder(path: string): string {
  for (const folder of [dirname(path), path]) {
    if (isPrivate(folder)) continue;
    makeUnlessTaken(folder);
    if (!isPrivate(folder)) {
      throw new Refusal("storage", `${folder} is not a private folder of yours. Remove it, and try again.`);
    }
  }
  return path;
}

function isPrivate(folder: string): boolean {
  const stat = lstatSync(folder, { throwIfNoEntry: false });
  return stat?.isDirectory() === true && stat.uid === process.getuid?.() && (stat.mode & 0o077) === 0;
}

function makeUnlessTaken(folder: string): void {
  try {
    mkdirSync(folder, { mode: 0o700 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}

/** The lowest number that a spare folder of the user's has. */
function spareInUse(usual: string): number | undefined {
  const spare = new RegExp(`^${basename(usual)}\\.([1-9]\\d{0,8})$`);
  try {
    return readdirSync(dirname(usual))
      .flatMap((name) => spare.exec(name)?.[1] ?? [])
      .map(Number)
      .sort((a, b) => a - b)
      .find((number) => isPrivate(`${usual}.${number}`));
  } catch {
    // Some systems forbid listing /tmp.
    return undefined;
  }
}
