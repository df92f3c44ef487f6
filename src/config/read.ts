import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";

/** For Segue's own files, which have no stated limit. Node holds no larger file in one piece. */
const ANY_SIZE = 2 ** 31 - 1;

/** Linux only: opens a name without the right to read what it names. */
export const O_PATH = 0o10000000;

const PIECE = 64 * 1024;
/** Files that the kernel makes up report no size, and some never end. */
const MOST_BEYOND_SIZE = 16 * 1024 * 1024;

/**
 * The one way to read a whole file. It never takes more than `limit` bytes, whatever size the file reports, and never
 * waits on a pipe or a device. A refusal's message is a clause that names the cause; the system's errors pass as they are.
 */
export function readBounded(path: string | Buffer, limit = ANY_SIZE): Buffer<ArrayBuffer> {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Refusal("invalid", "it is not a file");
    const most = Math.min(limit, stats.size + MOST_BEYOND_SIZE);
    const pieces: Buffer<ArrayBuffer>[] = [];
    for (let length = 0; Math.max(length, stats.size) <= most; ) {
      const piece = Buffer.allocUnsafeSlow(stats.size > length ? stats.size - length : PIECE);
      const read = readSync(descriptor, piece);
      if (read === 0) return pieces.length === 1 ? (pieces[0] as Buffer<ArrayBuffer>) : Buffer.concat(pieces);
      pieces.push(piece.subarray(0, read));
      length += read;
    }
    throw new Refusal(
      "tooLarge",
      most < limit ? "it is far longer than its size says" : `it is over ${inUnits(limit)}`,
    );
  } finally {
    closeSync(descriptor);
  }
}

/** As `readBounded`, but any failure is a refusal that names the file. */
export function readBytes(path: string, limit = ANY_SIZE): Buffer<ArrayBuffer> {
  try {
    return readBounded(path, limit);
  } catch (error) {
    throw new Refusal(
      isRefusal(error, "tooLarge") ? "tooLarge" : "storage",
      `Could not read ${path}: ${messageOf(error)}.`,
    );
  }
}

/**
 * Gives a name for what lies at a real path now, which holds whatever is done to that path meanwhile. Refuses if a
 * link has been put on the way since the path was checked. Only Linux has such names.
 */
export function pinned(place: string): { path: string; release(): void } {
  if (process.platform !== "linux") return { path: place, release() {} };
  const descriptor = openSync(place, O_PATH);
  const path = `/proc/self/fd/${descriptor}`;
  if (readlinkSync(path) === place) return { path, release: () => closeSync(descriptor) };
  closeSync(descriptor);
  throw new Refusal("conflict", `${place} was replaced while it was being opened. Try again.`);
}

/** The first bytes of a file, which tell its kind. */
export function readStart(path: string, length = PIECE): Buffer {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  try {
    const start = Buffer.alloc(length);
    return start.subarray(0, readSync(descriptor, start));
  } finally {
    closeSync(descriptor);
  }
}

function inUnits(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.floor(bytes / 1000)} KB` : `${Number((bytes / 2 ** 20).toFixed(2))} MB`;
}
