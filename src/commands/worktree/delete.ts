import type { Site } from "../../config/site.ts";
import { worktreesOnlyOf } from "../../worktrees/owners.ts";
import { giveUpWork, unmergedWork } from "../../worktrees/remove.ts";
import { type Asker, confirm } from "../command.ts";

/** What the first question says of the worktrees that would go. No later one names ignored files. */
export function worktreesNote({ places }: Site, ids: string[]): string[] {
  if (worktreesOnlyOf(places, ids).length === 0) return [];
  const what = ids.length === 1 ? "Its worktree goes too" : "A worktree goes with the last conversation that needs it";
  return [`${what}, and so do the files there that git ignores.`];
}

/**
 * Asks about the unmerged work, if there is any, that would go with these conversations' worktrees. With no `view` the
 * answer is yes. Only after a yes is such work removed.
 */
export async function agreesToLoseWork(site: Site, view: Asker | null, ids: string[]): Promise<boolean> {
  const losses = await unmergedWork(site, ids);
  if (losses.length === 0) return true;
  const question = "/merge in its conversation would bring it in. Delete all the same, and lose what is not committed?";
  const text = [...losses, question].join("\n");
  if (view && !(await confirm(view, text, "Yes, lose it"))) return false;
  giveUpWork(site, ids);
  return true;
}
