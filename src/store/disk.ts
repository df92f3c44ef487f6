import { closeSync, existsSync, fsyncSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";

const CURES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "your disk quota is used up. Free some space",
  EFBIG: "the file has reached its size limit. Raise the limit",
  EROFS: "the file system is read-only. Make it writable",
  EACCES: "permission was denied. Make it writable",
  EPERM: "permission was denied. Make it writable",
};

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

/** Replaces a file whole or not at all, in a way that outlasts a loss of power. A new file is private. */
export function replaceFile(path: string, data: Buffer | string): void {
  writing(path, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(path, data, existsSync(path) ? {} : { mode: 0o600 });
    syncFolder(dirname(path));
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

/** The first path in a folder that is free, counting from 0. */
export function freePath(folder: string, name: (count: number) => string): string {
  for (let count = 0; ; count++) if (!existsSync(join(folder, name(count)))) return join(folder, name(count));
}
