import { lstatSync, type Stats } from "node:fs";
import { holds } from "../../config/paths.ts";

/** A file, or a folder with all in it, and what confined work may do there. */
export interface Area {
  /** A real path. It need not exist. */
  path: string;
  access: "write" | "read" | "none";
  /** A clause that says why the area is not writable. */
  why: string;
  /** For a hidden file: the text that commands find in its place. Without one they cannot open it. */
  standIn?: string;
  /** Other programs often replace the file, which uncovers it, and that is not worth a new sandbox. */
  volatile?: boolean;
  /** The area only keeps a part of a writable one from being changed. */
  guards?: boolean;
  /** The sandbox has a folder of its own at this path. */
  own?: boolean;
}

/** The one value from which come the arguments of bubblewrap, the profile for macOS, and the file tools' checks. */
export interface Policy {
  workspace: string;
  /** Outer areas come first, and the last one that holds a path decides. */
  areas: Area[];
}

/** A Mac's disk takes .GIT for .git. */
const IGNORES_CASE = process.platform === "darwin";
const STRICTNESS = { write: 0, read: 1, none: 2 };

export function inOrder(areas: Area[]): Area[] {
  return areas.toSorted((a, b) => a.path.length - b.path.length || STRICTNESS[a.access] - STRICTNESS[b.access]);
}

export function areaOf(areas: Area[], place: string): Area {
  if (!IGNORES_CASE) return areas.findLast(({ path }) => holds(path, place)) as Area;
  return areas.findLast(({ path }) => holds(path.toLowerCase(), place.toLowerCase())) as Area;
}

/** None for what is missing or out of reach. Links are not followed. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
