import { existsSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Site } from "../config/site.ts";
import { keptFile, type Worktree, worktreeAt, worktreesFolder } from "../config/worktree.ts";
import { replaceFile } from "../config/write.ts";
import { counted } from "../protocol/amounts.ts";
import { messageOf } from "../protocol/refusal.ts";
import { CheckoutGit } from "./git.ts";
import { inTurn } from "./lock.ts";
import { unmergedFiles } from "./merge.ts";
import { worktreesOnlyOf } from "./owners.ts";

/** The mark that the user has agreed to lose a worktree's unmerged work. */
const GIVEN_UP = "given-up";
/** The mark of a worktree that is being made, or whose maker was killed. */
export const HALF_MADE = "half-made";
const MOST_NAMED = 5;

/** What deleting these conversations would lose, a sentence for each worktree. */
export async function unmergedWork(site: Site, ids: string[]): Promise<string[]> {
  const losses = [];
  for (const worktree of worktreesOnlyOf(site.places, ids)) losses.push(await lossIn(site, worktree));
  return losses.filter((loss) => loss !== null);
}

/** Lets `removeWorktrees` remove these conversations' worktrees although they hold unmerged work. */
export function giveUpWork({ places }: Site, ids: string[]): void {
  for (const worktree of worktreesOnlyOf(places, ids)) replaceFile(keptFile(worktree, GIVEN_UP), "", { sync: false });
}

/** For a conversation that is about to be deleted. A worktree stays if another uses it, or its work was not given up. */
export async function removeWorktrees(site: Site, id: string): Promise<void> {
  for (const worktree of worktreesOnlyOf(site.places, [id])) {
    if (!existsSync(keptFile(worktree, GIVEN_UP)) && (await lossIn(site, worktree))) continue;
    await inTurn(site.places, worktree.project, () => dismantle(site, worktree));
  }
}

/** Clears away what kills have left of a project's worktrees. Only under the project's lock, when none is being made. */
export async function removeHalfMade(site: Site, project: string): Promise<void> {
  const folder = worktreesFolder(site.places);
  for (const home of readdirSync(folder).map((name) => join(folder, name))) {
    const worktree = existsSync(keptFile({ home }, HALF_MADE)) ? worktreeAt(site.places, home) : null;
    if (worktree?.project === project) await dismantle(site, worktree);
  }
}

/** Removes the files, git's record of them, and the branch unless it alone holds some commit. It can be repeated. */
export async function dismantle(site: Site, worktree: Worktree): Promise<void> {
  const { home, root, branch, project } = worktree;
  // What a kill leaves half removed is no work to ask about.
  replaceFile(keptFile(worktree, GIVEN_UP), "", { sync: false });
  await rm(root, { recursive: true, force: true });
  try {
    const git = existsSync(join(project, ".git")) ? new CheckoutGit(site, project) : null;
    await git?.run("worktree", "remove", "--force", "--force", root).catch(() => {});
    const elsewhere = [`--exclude=${branch}`, "--branches", "--remotes", "--tags", "HEAD"];
    const ownCommit = await git?.run("rev-list", "-1", `refs/heads/${branch}`, "--not", ...elsewhere, "--");
    if (ownCommit === "") await git?.run("branch", "-D", branch);
  } catch {
    // The user has removed the branch, or has checked it out.
  }
  await rm(home, { recursive: true, force: true });
}

async function lossIn(site: Site, worktree: Worktree): Promise<string | null> {
  const subject = `The worktree of the branch ${worktree.branch}`;
  if (!existsSync(worktree.root) || existsSync(keptFile(worktree, HALF_MADE))) return null;
  try {
    const files = await unmergedFiles(site, worktree);
    const named = files.slice(0, MOST_NAMED).join(", ") + (files.length > MOST_NAMED ? ", …" : "");
    return files.length > 0 ? `${subject} has unmerged work in ${counted(files.length, "file")} (${named}).` : null;
  } catch (error) {
    return `${subject} may have unmerged work. ${messageOf(error)}`;
  }
}
