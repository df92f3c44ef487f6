import type { Site } from "../config/site.ts";
import type { Worktree } from "../config/worktree.ts";
import { messageOf } from "../protocol/refusal.ts";
import { createWorktree, type WorktreeWish } from "../worktrees/create.ts";
import { finishMerge } from "../worktrees/merge.ts";
import { removeWorktrees } from "../worktrees/remove.ts";
import type { Basics } from "./basics.ts";

/** Gives the workspace of a conversation that has not begun. What an earlier, killed try left is cleared away. */
export async function enterWorktree(site: Site, wish: WorktreeWish): Promise<string> {
  await removeWorktrees(site, wish.id);
  return (await createWorktree(site, wish)).workspace;
}

export async function recoverMerge({ site, journal }: Basics, worktree: Worktree): Promise<void> {
  try {
    const failures = await finishMerge(site, worktree);
    if (!failures) return;
    const left = failures.map(({ path, why }) => `${path} was not merged: ${why}.`);
    journal.notice(
      "warning",
      ["The last host was lost in the middle of a merge, which is finished now.", ...left].join("\n"),
    );
  } catch (error) {
    journal.notice("warning", `The merge that the last host began could not be finished: ${messageOf(error)}`);
  }
}
