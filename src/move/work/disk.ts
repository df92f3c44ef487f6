import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { blobId, LINK, parentsOf, pathIn, statsIn } from "../../snapshots/files.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import { named } from "./words.ts";

/** The version of a socket, a pipe or a device. */
export const SPECIAL = "0 special";
const PIECE = 1024 * 1024;
const LONGEST_STRETCH_MS = 20;

let breathed = 0;

/** Lets the process do its other work, if it has not for a while. Files are read synchronously, which is far quicker. */
export async function pace(): Promise<void> {
  if (performance.now() - breathed < LONGEST_STRETCH_MS) return;
  await breathe();
  breathed = performance.now();
}

/** The outermost thing above a path that is no folder, such as a link. */
export function obstacleAbove(root: string, path: RawPath): RawPath | undefined {
  return parentsOf(path).find((parent) => statsIn(root, parent)?.isDirectory() === false);
}

/** Gives a stretch of an open file in pieces, and returns its id as git would have it. */
export async function readPieces(
  descriptor: number,
  start: number,
  size: number,
  take?: (piece: Buffer) => void,
): Promise<string> {
  const hash = createHash("sha1").update(`blob ${size}\0`);
  for (let at = 0; at < size; await pace()) {
    const room = Buffer.allocUnsafe(Math.min(PIECE, size - at));
    const piece = room.subarray(0, readSync(descriptor, room, 0, room.length, start + at));
    if (piece.length === 0) throw new Error("it is shorter than it was");
    hash.update(piece);
    take?.(piece);
    at += piece.length;
  }
  return hash.digest("hex");
}

/** The exact bytes and mode at a path, of any size. A folder counts as no file, and no link is followed. */
export async function versionAt(root: string, path: RawPath, take?: (piece: Buffer) => void): Promise<Version> {
  await pace();
  const stats = obstacleAbove(root, path) === undefined ? statsIn(root, path) : undefined;
  if (!stats || stats.isDirectory()) return null;
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(pathIn(root, path), "buffer");
    take?.(target);
    return `${LINK} ${blobId(target)}`;
  }
  if (!stats.isFile()) return SPECIAL;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(pathIn(root, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const { mode, size } = fstatSync(descriptor);
    return `${(0o100000 | (mode & 0o777)).toString(8)} ${await readPieces(descriptor, 0, size, take)}`;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal("storage", `Could not read ${named([path])} in ${root}: ${messageOf(error)}.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The first thing in a folder, at any depth, that is no folder and does not go. */
export async function firstStaying(
  root: string,
  folder: RawPath,
  goes: (path: RawPath) => boolean,
): Promise<RawPath | undefined> {
  await pace();
  for (const name of readdirSync(pathIn(root, folder), "latin1")) {
    const path = `${folder}/${name}`;
    const found = statsIn(root, path)?.isDirectory() ? await firstStaying(root, path, goes) : !goes(path) && path;
    if (found) return found;
  }
  return undefined;
}
