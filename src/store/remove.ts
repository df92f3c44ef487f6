import { rmSync } from "node:fs";
import type { Places } from "../config/places.ts";
import { writing } from "../config/write.ts";
import { folderOf } from "./ids.ts";
import { FolderLock } from "./lock.ts";

/**
 * Removes a conversation that no program has open. It reads none of its files, so a broken one goes too. `first` runs
 * under the lock, for what the conversation has outside its folder.
 */
export async function removeConversation(places: Places, id: string, first?: () => Promise<void>): Promise<void> {
  const folder = folderOf(places, id);
  const lock = new FolderLock(folder);
  try {
    await first?.();
    writing(folder, () => rmSync(folder, { recursive: true, force: true }));
  } finally {
    lock.release();
  }
}
