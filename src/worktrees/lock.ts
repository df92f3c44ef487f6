import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Places } from "../config/places.ts";
import { worktreesFolder } from "../config/worktree.ts";
import { makeFolder } from "../config/write.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import { storeNameOf } from "../snapshots/store.ts";
import { FolderLock } from "../store/lock.ts";

const RETRY_MS = 100;
const PATIENCE_MS = 120_000;

/** A project's worktrees are made, merged and removed one at a time, so that no two merges meet in a checkout. */
export async function inTurn<Result>(places: Places, project: string, work: () => Promise<Result>): Promise<Result> {
  const folder = join(worktreesFolder(places), ".locks", storeNameOf(project));
  makeFolder(folder);
  const lock = await take(folder, project);
  try {
    return await work();
  } finally {
    lock.release();
  }
}

async function take(folder: string, project: string): Promise<FolderLock> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(RETRY_MS)) {
    try {
      return new FolderLock(folder);
    } catch (error) {
      if (!isRefusal(error, "locked")) throw error;
    }
  }
  throw new Refusal("conflict", `Another conversation is still busy with a worktree of ${project}. Try again later.`);
}
