import { rmSync } from "node:fs";
import type { Places } from "../config/places.ts";
import { writing } from "../config/write.ts";
import { folderOf } from "./ids.ts";
import { FolderLock } from "./lock.ts";

/** Removes a conversation that no program has open. It reads none of its files, so a broken one goes too. */
export function removeConversation(places: Places, id: string): void {
  const folder = folderOf(places, id);
  const lock = new FolderLock(folder);
  try {
    writing(folder, () => rmSync(folder, { recursive: true, force: true }));
  } finally {
    lock.release();
  }
}
