import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Places } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { checkoutsBehind, type Worktree, worktreeAt, worktreesFolder } from "../config/worktree.ts";
import { replaceFile } from "../config/write.ts";
import { folderOf } from "../store/ids.ts";
import { configOf, orElse, storedIds } from "../store/list.ts";

/** In a conversation's folder. It names the worktree that was made for it, wherever `/workspace` has taken it since. */
const CLAIM = "segue-worktree.json";

export function claimWorktree(places: Places, id: string, { home }: Worktree): void {
  replaceFile(join(folderOf(places, id), CLAIM), `${JSON.stringify({ worktree: basename(home) })}\n`);
}

/** The worktree that was made for a conversation, or for the one that it is a fork of. */
function claimedWorktree(places: Places, id: string): Worktree | null {
  const file = join(folderOf(places, id), CLAIM);
  if (!existsSync(file)) return null;
  return orElse(null, () => {
    const { worktree } = JSON.parse(readBytes(file).toString());
    return worktreeAt(places, join(worktreesFolder(places), worktree));
  });
}

/** The worktrees that no conversation would use or have a claim on, were these gone. */
export function worktreesOnlyOf(places: Places, ids: string[]): Worktree[] {
  const theirs = new Map(ids.flatMap((id) => worktreesOf(places, id)).map((worktree) => [worktree.home, worktree]));
  if (theirs.size === 0) return [];
  for (const { id } of storedIds(places).filter((other) => !ids.includes(other.id)))
    for (const { home } of worktreesOf(places, id)) theirs.delete(home);
  return [...theirs.values()];
}

function worktreesOf(places: Places, id: string): Worktree[] {
  const { workspace } = configOf(places, id);
  // A subagent's worktree is merged into its parent's, and so needs that.
  const used = workspace ? [workspace, ...checkoutsBehind(workspace)] : [];
  return [claimedWorktree(places, id), ...used.map((path) => worktreeAt(places, path))].filter((each) => each !== null);
}
