import { watch } from "node:fs";
import { reportingErrors } from "../agent/failure.ts";
import type { Journal } from "../agent/journal.ts";

/** Has the store notice at once when its folder is renamed, moved or deleted. Returns the way to stop. */
export function watchOwnFolder(logs: string, journal: Journal): () => void {
  try {
    const watcher = watch(logs, (_, name) => name === journal.store.id && followFolder(journal));
    watcher.on("error", () => {});
    return () => watcher.close();
  } catch {
    // With no watch to be had, the next connection or write notices.
    return () => {};
  }
}

export function followFolder(journal: Journal): void {
  reportingErrors(journal, () => journal.store.followFolder());
}
