import type { Site } from "../../config/site.ts";
import { giveUpWork, unmergedWork } from "../../worktrees/remove.ts";
import { type Asker, confirm } from "../command.ts";

/**
 * Asks about the unmerged work, if there is any, that would go with these conversations' worktrees. With no `view` the
 * answer is yes. Only after a yes is such work removed.
 */
export async function agreesToLoseWork(site: Site, view: Asker | null, ids: string[]): Promise<boolean> {
  const losses = await unmergedWork(site, ids);
  if (losses.length === 0) return true;
  const text = [...losses, "/merge would bring it in. Delete all the same, and lose what is not committed?"].join("\n");
  if (view && !(await confirm(view, text, "Yes, lose it"))) return false;
  giveUpWork(site, ids);
  return true;
}
