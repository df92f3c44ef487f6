import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { Refusal } from "../protocol/refusal.ts";

const LONGEST_PATH = 4096;

export function requirePath(path: string): void {
  if (path.trim() === "") throw new Refusal("invalid", "The call names no path.");
  if (path.length > LONGEST_PATH || /[\0\n]/.test(path)) {
    throw new Refusal("invalid", `A path is one line of at most ${LONGEST_PATH} characters.`);
  }
}

/**
 * Follows links as the kernel does, also a link to a file that does not exist yet.
 * The path is not normalised first: `link/..` is the parent of the link's target.
 */
export function realPlace(from: string, path: string): string {
  const whole = isAbsolute(path) ? path : `${from}/${path}`;
  try {
    return realpathSync.native(whole);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  const parent = realPlace(from, dirname(whole));
  const name = basename(whole);
  if (name === "..") throw new Refusal("missing", `${dirname(whole)} does not exist.`);
  const target = linkTarget(join(parent, name));
  return target === null ? join(parent, name) : realPlace(parent, target);
}

/** `place` is a real place. */
export function isInside(folder: string, place: string): boolean {
  const way = relative(realPlace("/", folder), place);
  return way !== ".." && !way.startsWith("../");
}

/** Relative inside the workspace and absolute outside it, so that an approval shows where a link leads. */
export function shownPath(place: string, workspace: string): string {
  return isInside(workspace, place) ? relative(realPlace("/", workspace), place) || "." : place;
}

function linkTarget(path: string): string | null {
  try {
    return readlinkSync(path);
  } catch {
    return null;
  }
}
