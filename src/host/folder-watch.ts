import { watch } from "node:fs";
import { reportingErrors } from "../agent/failure.ts";
import type { Journal } from "../agent/journal.ts";
import type { HostLaunch } from "../protocol/requests.ts";

/** Calls `look` with the entry of the folder that has changed, or `null` if any may have. Returns the way to stop. */
export type Watch = (folder: string, look: (name: string | null) => void) => () => void;

const LOOK_EVERY_MS = 250;

/** A script's host never idles, and Linux takes milliseconds longer to end a process that has had a file watch. */
export const watchFor = ({ source }: HostLaunch): Watch => (source === "script" ? byClock : byKernel);

const byClock: Watch = (_, look) => {
  const timer = setInterval(look, LOOK_EVERY_MS, null).unref();
  return () => clearInterval(timer);
};

const byKernel: Watch = (folder, look) => {
  try {
    const watcher = watch(folder, (_, name) => look(name)).on("error", () => look(null));
    return () => watcher.close();
  } catch (error) {
    // The user has run out of watches. The next connection or write notices a renamed folder.
    console.error(error);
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
