import { readdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { isInside } from "../config/paths.ts";
import { expandHome } from "../config/places.ts";
import type { Change, RawPath } from "../store/ledger.ts";
import { inMegabytes } from "../tools/text.ts";
import { fromRaw, parentsOf, pathIn, statsIn } from "./files.ts";
import { snapshotLimits } from "./limits.ts";
import type { Snapshot } from "./scanner.ts";

// What changed in a span and cannot be taken back, so that it can be named at once.

const MOST_IGNORED_LOOKED_AT = 3000;
const MOST_WORDS = 50;

export interface Beginning {
  at: number;
  /** What the first snapshot left out: ignored paths, and skipped files. */
  uncovered: RawPath[];
  /** The inodes of those that are files, where known. */
  inodes: Set<number>;
}

export function beginningOf(root: string, { at, ignored, skipped }: Snapshot): Beginning {
  const uncovered = [...skipped.keys(), ...ignored];
  const files = uncovered.filter((path) => !path.endsWith("/")).slice(0, MOST_IGNORED_LOOKED_AT);
  return { at, uncovered, inodes: new Set(files.flatMap((path) => statsIn(root, path)?.ino ?? [])) };
}

/**
 * Parts the real changes from those that only seem so. A file that stops being ignored, or is moved out of an ignored
 * place, seems to be new, and taking that back would delete the user's only copy.
 */
export function realChanges(
  root: string,
  changes: Change[],
  { at, uncovered, inodes }: Beginning,
  after: Snapshot,
): { changes: Change[]; missed: string[] } {
  const left = new Set(uncovered);
  const hasDeletions = changes.some(([, , now]) => now === null);
  const missed: string[] = [];
  const isReal = ([path, before]: Change): boolean => {
    if (after.skipped.has(path)) return false;
    if (before !== null) return true;
    const stats = statsIn(root, path);
    const isOld = !stats || stats.birthtimeMs < at;
    const wasHere = left.has(path) || (isOld && parentsOf(path).some((parent) => left.has(`${parent}/`)));
    // Some file systems keep no time of birth.
    const wasMoved = !!stats && isOld && (inodes.has(stats.ino) || (stats.birthtimeMs > 0 && !hasDeletions));
    if ((wasHere || wasMoved) && (stats?.ctimeMs ?? at) >= at)
      missed.push(`${fromRaw(path)} (it was not in the snapshot before)`);
    return !wasHere && !wasMoved;
  };
  return { changes: changes.filter(isReal), missed };
}

export function missedBetween(root: string, before: Snapshot, after: Snapshot): string[] {
  const large = [...new Set([...before.skipped.keys(), ...after.skipped.keys()])].filter(
    (path) => before.skipped.get(path)?.ctimeMs !== after.skipped.get(path)?.ctimeMs,
  );
  const size = (path: RawPath): number => (after.skipped.get(path) ?? before.skipped.get(path))?.size ?? 0;
  const gone = before.ignored.slice(0, MOST_IGNORED_LOOKED_AT).filter((path) => !statsIn(root, path));
  return [
    ...large.map(
      (path) =>
        `${fromRaw(path)} (${size(path) > snapshotLimits.file ? `over ${inMegabytes(snapshotLimits.file)}` : "unreadable"})`,
    ),
    ...[...gone, ...changedSince(root, after.ignored, before.at)].map((path) => `${fromRaw(path)} (ignored)`),
    ...(before.head === after.head ? [] : ["commits and other changes in .git"]),
  ];
}

/** The places outside the workspace that a command names, and that have changed since a time. */
export function changedOutside(command: string, root: string, cwd: string, home: string, since: number): string[] {
  const words = command.slice(0, 10_000).match(/(?<![^\s"'=<>])(?:~|\$HOME|\.\.)?\/[^\s"'`;|&<>()*$]+/g) ?? [];
  const places = new Set(
    words.slice(0, MOST_WORDS).map((word) => resolve(cwd, expandHome(word.replace("$HOME", "~"), home))),
  );
  const hasChanged = (place: string): boolean => {
    try {
      const stats = statSync(place, { throwIfNoEntry: false });
      return !!stats && (stats.isFile() || stats.isDirectory()) && stats.ctimeMs >= since;
    } catch {
      return false;
    }
  };
  return [...places].filter(
    (place) => !/^\/(proc|sys|dev)\/|^\/tmp$/.test(place) && !isInside(root, place) && hasChanged(place),
  );
}

/** Level by level through all of them at once, so that one huge folder does not use up the search. */
function changedSince(root: string, ignored: RawPath[], since: number): RawPath[] {
  const changed = new Set<RawPath>();
  const waiting = ignored.map((path) => ({ path, top: path }));
  for (const [count, { path, top }] of waiting.entries()) {
    if (count === MOST_IGNORED_LOOKED_AT) break;
    const stats = changed.has(top) ? undefined : statsIn(root, path.replace(/\/$/, ""));
    if (stats && stats.ctimeMs >= since) changed.add(top);
    else if (stats?.isDirectory() && waiting.length < MOST_IGNORED_LOOKED_AT) {
      for (const name of namesIn(root, path)) waiting.push({ path: `${path.replace(/\/$/, "")}/${name}`, top });
    }
  }
  return [...changed];
}

function namesIn(root: string, folder: RawPath): RawPath[] {
  try {
    return readdirSync(pathIn(root, folder), "latin1").slice(0, MOST_IGNORED_LOOKED_AT / 10);
  } catch {
    return [];
  }
}
