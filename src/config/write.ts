import {
  closeSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";
import { canonical } from "./paths.ts";

const CURES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "your disk quota is used up. Free some space",
  EFBIG: "the file has reached its size limit. Raise the limit",
  EROFS: "the file system is read-only. Make it writable",
  EACCES: "permission was denied. Make it writable",
  EPERM: "permission was denied. Make it writable",
};

const UNFINISHED = /^\.segue-\d+\.tmp$/;

/** Runs a write, and turns the system's refusal into one that names the cause and the cure. */
export function writing<Value>(path: string, write: () => Value): Value {
  try {
    return write();
  } catch (error) {
    if (isRefusal(error)) throw error;
    const cure = CURES[(error as NodeJS.ErrnoException).code ?? ""];
    throw new Refusal("storage", `Could not write ${path}: ${cure ? `${cure}, and try again` : messageOf(error)}.`);
  }
}

/** Whether this is where `replaceFile` has a file until it is whole. */
export const isHalfWritten = (path: string): boolean => /\/\.segue-\d+\.tmp$/.test(path);

/**
 * Replaces a file whole or not at all; with `sync`, in a way that outlasts a loss of power. A new file is private, and
 * an old one keeps its mode, owner and links to it. Not write-file-atomic: on a full disk it takes a short write for a
 * whole one, and puts the cut file in place.
 */
export function replaceFile(
  path: string,
  data: Uint8Array | string,
  { mode, sync = true }: { mode?: number; sync?: boolean } = {},
): void {
  writing(path, () => {
    const target = canonical(path);
    const unfinished = join(dirname(target), `.segue-${process.pid}.tmp`);
    const old = statSync(target, { throwIfNoEntry: false });
    if (!old) makeFolder(dirname(target));
    const descriptor = openSync(unfinished, "w", 0o600);
    try {
      writeFileSync(descriptor, data);
      if (old && process.geteuid?.() === 0) fchownSync(descriptor, old.uid, old.gid);
      fchmodSync(descriptor, mode ?? old?.mode ?? 0o600);
      if (sync) fsyncSync(descriptor);
      renameSync(unfinished, target);
    } catch (error) {
      rmSync(unfinished, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
    if (sync) syncFolder(dirname(target));
  });
}

/** Makes a private file whose name outlasts a loss of power. With no content, it cannot be left half written. */
export function makeEmptyFile(path: string): void {
  const folder = dirname(canonical(path));
  makeFolder(folder);
  writing(path, () => {
    closeSync(openSync(path, "a", 0o600));
    syncFolder(folder);
  });
}

/** For a file that may be missing. The first use of `rmSync` loads code, which takes longer than the removal. */
export function removeFile(path: string): void {
  try {
    unlinkSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

/** Makes a private folder, if there is none. */
export function makeFolder(folder: string): void {
  writing(folder, () => mkdirSync(folder, { recursive: true, mode: 0o700 }) && syncFolder(dirname(folder)));
}

/** Removes what a crash left of a replacement. Only for a folder that no other process writes to. */
export function removeUnfinished(folder: string): void {
  writing(folder, () => {
    const names = existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder) : [];
    for (const name of names) if (UNFINISHED.test(name)) rmSync(join(folder, name));
  });
}

export function syncFolder(folder: string): void {
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
