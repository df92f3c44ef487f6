import { spawnSync } from "node:child_process";
import { closeSync, constants, existsSync, fstatSync, ftruncateSync, openSync, statSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { child } from "../config/paths.ts";
import { readBounded } from "../config/read.ts";
import { makeFolder, writing } from "../config/write.ts";
import { Refusal } from "../protocol/refusal.ts";

/** macOS takes the lock as it opens the file, given `O_SHLOCK` or `O_EXLOCK`. */
const OPEN_FLAGS = { shared: 0x10, exclusive: 0x20 };

/** gptme's lock: `flock(2)` on `.lock`, which also holds the holder's PID. */
export class FolderLock {
  #descriptor: number | null;
  #released = false;

  constructor(folder: string) {
    this.#descriptor = take(folder);
  }

  get released(): boolean {
    return this.#released;
  }

  /** The locked file is still in some folder. */
  get isLinked(): boolean {
    return this.#descriptor !== null && fstatSync(this.#descriptor).nlink > 0;
  }

  /** Whether the locked file is the one in this folder. */
  isIn(folder: string): boolean {
    if (this.#descriptor === null) return false;
    const held = fstatSync(this.#descriptor);
    try {
      const there = statSync(lockFile(folder));
      return there.ino === held.ino && there.dev === held.dev;
    } catch {
      return false;
    }
  }

  /** Takes the lock again if its file is no longer the one in `folder`. Returns whether it had to. */
  renew(folder: string): boolean {
    if (this.#released) throw new Refusal("storage", "The conversation is closed.");
    if (this.isIn(folder)) return false;
    makeFolder(folder);
    const fresh = take(folder);
    this.letGo();
    this.#descriptor = fresh;
    return true;
  }

  /** Frees the file, until the next `renew`. */
  letGo(): void {
    if (this.#descriptor !== null) closeSync(this.#descriptor);
    this.#descriptor = null;
  }

  release(): void {
    this.#released = true;
    this.letGo();
  }
}

/** The PID of the holder; 0 if it has not written one; `null` if the lock is free. */
export function lockHolder(folder: string): number | null {
  if (!existsSync(lockFile(folder))) return null;
  // Shared, or two that ask at once would take each other for the holder.
  const descriptor = tryLock(lockFile(folder), constants.O_RDONLY, "shared");
  if (descriptor === null) return pidIn(folder);
  closeSync(descriptor);
  return null;
}

function lockFile(folder: string): string {
  return child(folder, ".lock");
}

function pidIn(folder: string): number {
  return Number.parseInt(readBounded(lockFile(folder)).toString(), 10) || 0;
}

function take(folder: string): number {
  const descriptor = writing(folder, () =>
    tryLock(lockFile(folder), constants.O_RDWR | constants.O_CREAT, "exclusive"),
  );
  if (descriptor === null) {
    const holder = pidIn(folder) ? `another program (PID ${pidIn(folder)})` : "another program";
    throw new Refusal("locked", `${basename(folder)} is locked by ${holder}. Close it there, and try again.`);
  }
  try {
    // At once, and over the old PID before cutting it: gptme removes a held lock that names a dead process.
    writing(folder, () => ftruncateSync(descriptor, writePid(descriptor)));
    return descriptor;
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** Gives the bytes written. On a full disk the lock goes without a PID, so that the conversation can still be read. */
function writePid(descriptor: number): number {
  try {
    return writeSync(descriptor, `${process.pid}`, 0);
  } catch (error) {
    if (["ENOSPC", "EDQUOT", "EFBIG"].includes((error as NodeJS.ErrnoException).code ?? "")) return 0;
    throw error;
  }
}

/** Node has no flock. The `flock` program locks the descriptor that it inherits, and the lock stays with this process. */
function tryLock(file: string, flags: number, kind: keyof typeof OPEN_FLAGS): number | null {
  if (process.platform === "darwin") {
    try {
      return openSync(file, flags | OPEN_FLAGS[kind] | constants.O_NONBLOCK, 0o600);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EAGAIN") return null;
      throw error;
    }
  }
  const descriptor = openSync(file, flags, 0o600);
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const { status, error, stderr } = spawnSync("flock", ["-n", kind === "shared" ? "-s" : "-x", "3"], {
    env,
    stdio: ["ignore", "ignore", "pipe", descriptor],
  });
  if (status === 0) return descriptor;
  closeSync(descriptor);
  if (status === 1 && stderr.length === 0) return null;
  throw new Refusal("storage", `Could not lock ${file} with flock, from util-linux: ${error?.message ?? stderr}`);
}
