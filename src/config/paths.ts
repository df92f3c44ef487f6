import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

/** As many as Linux follows. */
const MOST_LINKS = 40;
const LONGEST_PATH = 4096;

const UNTIDY = /^[^/]|\/\.{0,2}(\/|$)/;

/** `join`, for paths that are made often. Most need no tidying, which took 2% of a start. */
export function child(folder: string, name: string): string {
  const path = `${folder}/${name}`;
  return folder === "" || UNTIDY.test(path) ? join(folder, name) : path;
}

/** An absolute path with its links followed, as far as it exists. A link to nothing leads where a write would go. */
export function canonical(path: string): string {
  let links = 0;
  const follow = (next: string): string => {
    const real = next.length > LONGEST_PATH || dirname(next) === next ? next : attempt(realPath, next);
    if (real !== null) return real;
    const folder = follow(dirname(next));
    const whole = join(folder, basename(next));
    const target = links < MOST_LINKS ? attempt(linkTarget, whole) : null;
    if (target === null) return whole;
    links++;
    // Not resolve(): it would cancel a ".." against a link before it.
    return follow(isAbsolute(target) ? target : `${folder}/${target}`);
  };
  return follow(path);
}

/** The real place of each name that is looked up on the way to an absolute path, in the links on that way too. */
export function placesOnTheWay(path: string): string[] {
  let links = 0;
  const along = (next: string): string[] => {
    if (dirname(next) === next) return [];
    const folder = canonical(dirname(next));
    const place = child(folder, basename(next));
    const target = links < MOST_LINKS ? attempt(linkTarget, place) : null;
    if (target !== null) links++;
    const beyond = target === null ? [] : along(isAbsolute(target) ? target : `${folder}/${target}`);
    return [...along(dirname(next)), place, ...beyond];
  };
  return along(path);
}

/** Whether an absolute path really lies in a folder, links considered. */
export function isInside(folder: string, path: string): boolean {
  return holds(canonical(folder), canonical(path));
}

/** The same for two real paths. */
export function holds(folder: string, place: string): boolean {
  return place.startsWith(folder) && (place.length === folder.length || place[folder.length] === "/" || folder === "/");
}

// These two look first, since an error takes ten times as long as a look.
const realPath = (path: string): string | null => (existsSync(path) ? realpathSync.native(path) : null);
const linkTarget = (path: string): string | null =>
  lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;

function attempt(read: (path: string) => string | null, path: string): string | null {
  try {
    return read(path);
  } catch {
    return null;
  }
}

/** The words of a command that may name files. */
export function wordsIn(command: string): string[] {
  return command.split(/[\s"';|&=]+/).filter((word) => word !== "");
}
