import { watch } from "node:fs";
import { reportingErrors } from "../agent/failure.ts";
import type { Journal } from "../agent/journal.ts";
import type { HostLaunch } from "../protocol/requests.ts";

/** Calls `look` with the entry of the folder that has changed, or `null` if any may have. Returns the way to stop. */
export type Watch = (folder: string, look: (name: string | null) => void) => () => void;

const SCRIPT_WATCHES_AFTER_MS = 250;

/** Linux takes milliseconds longer to end a process that has had a file watch, so a short script goes without one. */
export const watchFor = ({ source }: HostLaunch): Watch => (source === "script" ? watchSoon : watchNow);

const watchSoon: Watch = (folder, look) => {
  const timer = setTimeout(() => {
    stop = watchNow(folder, look);
    look(null);
  }, SCRIPT_WATCHES_AFTER_MS).unref();
  let stop = (): void => clearTimeout(timer);
  return () => stop();
};

const watchNow: Watch = (folder, look) => {
  try {
    const watcher = watch(folder, (_, name) => look(name)).on("error", () => look(null));
    return () => watcher.close();
  } catch (error) {
    // The folder is gone, or the user has run out of watches. The next connection or write notices a renamed folder.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") console.error(error);
    return () => {};
  }
};

/** Has the store notice when its folder is renamed, moved or deleted. Returns the way to stop. */
export function watchOwnFolder(watchEntries: Watch, logs: string, journal: Journal): () => void {
  return watchEntries(logs, (name) => (name === null || name === journal.store.id) && followFolder(journal));
}

export function followFolder(journal: Journal): void {
  reportingErrors(journal, () => journal.store.followFolder());
}
