import { createHash } from "node:crypto";
import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { readBounded } from "../config/read.ts";
import type { RawPath, Version } from "../store/ledger.ts";
import { snapshotLimits } from "./limits.ts";

export const LINK = "120000";

export const toRaw = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const fromRaw = (path: RawPath): string => Buffer.from(path, "latin1").toString();
export const modeOf = (version: string): string => version.slice(0, version.indexOf(" "));
export const oidOf = (version: string): string => version.slice(version.indexOf(" ") + 1);

export function pathIn(root: string, path: RawPath): Buffer {
  return Buffer.from(`${toRaw(root)}/${path}`, "latin1");
}

/** The folders above a path, the outermost first. */
export function parentsOf(path: RawPath): RawPath[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** None for what is missing or out of reach. Links are not followed. */
export function statsIn(root: string, path: RawPath): Stats | undefined {
  try {
    return lstatSync(pathIn(root, path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function modeFrom(stats: Stats): string {
  return stats.isSymbolicLink() ? LINK : (0o100000 | (stats.mode & 0o7777)).toString(8);
}

export function blobId(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

/** What is at a path now. A folder counts as no file. `undefined` for what could be neither kept nor brought back. */
export function currentAt(root: string, path: RawPath): { version: Version; bytes?: Buffer } | undefined {
  const isBelowFolders = parentsOf(path).every((parent) => statsIn(root, parent)?.isDirectory());
  const stats = isBelowFolders ? statsIn(root, path) : undefined;
  if (!stats || stats.isDirectory()) return { version: null };
  try {
    const place = pathIn(root, path);
    const bytes = stats.isSymbolicLink() ? readlinkSync(place, "buffer") : readBounded(place, snapshotLimits.file);
    return { version: `${modeFrom(stats)} ${blobId(bytes)}`, bytes };
  } catch {
    return undefined;
  }
}
