import type { Site } from "../../config/site.ts";
import { giveUpWork, unmergedWork } from "../../worktrees/remove.ts";
import { type Asker, confirm } from "../command.ts";

/**
 * Asks whether to delete these conversations, naming any unmerged work that would go with their worktrees. With no
 * `view` it does not ask. Only after a yes is such work removed.
 */
export async function confirmDeletion(site: Site, view: Asker | null, ids: string[], text: string): Promise<boolean> {
  const losses = await unmergedWork(site, ids);
  const warning =
    losses.length > 0 ? [...losses, "What is not committed there will be lost. /merge brings it in."] : [];
  if (view && !(await confirm(view, [...warning, text].join("\n"), "Yes, delete it"))) return false;
  if (losses.length > 0) giveUpWork(site, ids);
  return true;
}
