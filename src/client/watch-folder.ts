import { existsSync, type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";

const RETRY_MS = 1000;

/**
 * Calls `onChange` with the name of each entry that changes, or with `null` when any may have. The folder may be
 * missing, or be removed and made again. Linux does not report a folder's own removal while a file in it is open, so
 * `parents` folders above it are watched too. A function is asked for the folder again after each such removal.
 * The process stays alive until the signal aborts.
 */
export function watchFolder(
  folder: string | (() => string),
  onChange: (name: string | null) => void,
  signal: AbortSignal,
  parents = 2,
): void {
  const watchers: FSWatcher[] = [];
  let retry: NodeJS.Timeout | undefined;
  const release = (): void => {
    clearTimeout(retry);
    for (const watcher of watchers.splice(0)) watcher.close();
  };
  const renew = (): void => {
    arm();
    onChange(null);
  };
  // With no watch to be had, as when the user has run out of them, each new try also stands in for a change.
  const retryLater = (): void => {
    clearTimeout(retry);
    retry = setTimeout(renew, RETRY_MS);
  };
  const arm = (): void => {
    release();
    const paths = pathsDownTo(typeof folder === "string" ? folder : folder(), parents);
    for (const [level, path] of paths.entries()) {
      const below = paths[level + 1];
      const hear = (_: string, name: string | null): void => {
        if (below === undefined) onChange(name);
        else if (name === null || name === basename(below)) renew();
      };
      try {
        watchers.push(watch(path, hear).on("error", retryLater));
      } catch (error) {
        if (level === 0 || (error as NodeJS.ErrnoException).code !== "ENOENT") retryLater();
      }
    }
  };
  if (signal.aborted) return;
  signal.addEventListener("abort", release);
  arm();
}

/** From the top, so that a folder made meanwhile is either found or reported. The first path exists. */
function pathsDownTo(folder: string, parents: number): string[] {
  const parent = dirname(folder);
  const isTop = parent === folder || (parents <= 0 && existsSync(folder));
  return isTop ? [folder] : [...pathsDownTo(parent, parents - 1), folder];
}
