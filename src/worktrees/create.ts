import {
  constants,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join, relative } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { canonical, isInside } from "../config/paths.ts";
import { repositoryRoot } from "../config/repository.ts";
import type { Site } from "../config/site.ts";
import { inProject, keptFile, recordWorktree, type Worktree, worktreesFolder } from "../config/worktree.ts";
import { makeFolder, replaceFile, writing } from "../config/write.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { WorktreeStart } from "../protocol/requests.ts";
import { parentsOf, pathIn, statsIn } from "../snapshots/files.ts";
import { outerExcludes } from "../snapshots/user-repository.ts";
import type { RawPath } from "../store/ledger.ts";
import { CheckoutGit, requireGit } from "./git.ts";
import { trustedScripts } from "./guarded.ts";
import { inTurn } from "./lock.ts";
import { claimWorktree } from "./owners.ts";
import { dismantle, HALF_MADE, removeHalfMade } from "./remove.ts";
import { Work } from "./work.ts";

export interface WorktreeWish {
  /** The conversation that gets the worktree. Its folder exists. */
  id: string;
  workspace: string;
  from: WorktreeStart;
}

const LONGEST_NAME = 60;

/** The checkout that a workspace is in, and its last commit. Refuses one that no worktree can be made from. */
export async function requireCheckout(site: Site, workspace: string): Promise<{ git: CheckoutGit; head: string }> {
  const root = repositoryRoot(canonical(workspace));
  if (!root) {
    const cure = 'Start in one, or run "git init" there and make a commit.';
    throw new Refusal("invalid", `A worktree needs a git repository, and ${workspace} is not in one. ${cure}`);
  }
  const git = new CheckoutGit(site, root);
  const head = await git.run("rev-list", "-1", "--ignore-missing", "HEAD", "--");
  if (head === "")
    throw new Refusal("invalid", `A worktree begins at a commit, and ${root} has no commit yet. Make one first.`);
  return { git, head };
}

/** Makes a worktree whole or not at all. Gives it, and the folder in it that matches the workspace. */
export async function createWorktree(
  site: Site,
  { id, workspace, from }: WorktreeWish,
): Promise<{ worktree: Worktree; workspace: string }> {
  const { places } = site;
  const { git, head } = await requireCheckout(site, workspace);
  const project = inProject(places, git.root);
  return inTurn(places, project, async () => {
    await removeHalfMade(site, project);
    const branch = await freeBranch(git, id);
    const folder = worktreesFolder(places);
    const home = writing(folder, () => mkdtempSync(join(folder, `${branch}-`)));
    const root = join(home, basename(project).replace(/^\.+/, "") || "root");
    const worktree = {
      home,
      root,
      branch,
      checkout: git.root,
      project,
      subfolder: relative(git.root, canonical(workspace)),
    };
    try {
      // The records come first, so that whatever a kill leaves is found again.
      replaceFile(keptFile(worktree, HALF_MADE), "", { sync: false });
      recordWorktree(worktree);
      claimWorktree(places, id, worktree);
      await git.run("worktree", "add", "--quiet", "--no-checkout", "-b", branch, root, head);
      await fill(site, worktree, git, from);
      const inside = join(root, worktree.subfolder);
      if (!isInside(root, inside))
        throw new Refusal("invalid", `In the last commit, ${workspace} is a link. Commit the folder, and try again.`);
      makeFolder(inside);
      const work = new Work(site, worktree);
      work.setBase((await work.look()).base);
      rmSync(keptFile(worktree, HALF_MADE));
      return { worktree, workspace: inside };
    } catch (error) {
      await dismantle(site, worktree).catch(() => {});
      throw error;
    }
  });
}

/** The conversation's name as git allows it, with a number if a branch or a tag has that name. */
async function freeBranch(git: CheckoutGit, id: string): Promise<string> {
  const plain = [...id.replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-")].slice(0, LONGEST_NAME).join("");
  const stem = plain.replace(/^[.-]+|(\.lock|[.-])+$/g, "") || "work";
  const refs = await git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags");
  // A branch a/b takes the name a too, and some file systems know no letter case.
  const taken = new Set(["head", ...refs.split("\n").map((name) => name.replace(/\/.*/, "").toLowerCase())]);
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (!taken.has(name.toLowerCase())) return name;
  }
}

async function fill(site: Site, worktree: Worktree, source: CheckoutGit, from: WorktreeStart): Promise<void> {
  const own = new CheckoutGit(site, worktree.root, requireGit(site, source.root));
  await own.onFiles("read-tree", "-u", "--reset", "HEAD");
  // No filter runs, so what Git LFS or git-crypt would have made of a file is taken from the checkout.
  const unfiltered = [":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
  const filtered = (await own.onFiles("ls-files", "-z", "--", ".", ...unfiltered)).filter((path) =>
    isFileIn(source.root, path),
  );
  const edited = from === "workspace" ? await editedFiles(site, worktree, source) : [];
  await copyFiles(source.root, own.root, [
    ...new Set([...filtered, ...edited, ...trustedScripts(site.places, worktree)]),
  ]);
  // The index has the sizes of the unfiltered files, by which git would take them for changed.
  if (filtered.length > 0) await own.onFiles("read-tree", "HEAD");
}

async function editedFiles({ places }: Site, worktree: Worktree, git: CheckoutGit): Promise<RawPath[]> {
  const excludes = keptFile(worktree, "excludes");
  writing(excludes, () => writeFileSync(excludes, outerExcludes(git.root, null, places)));
  const lists = await Promise.all([
    git.onFiles("diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules", "HEAD", "--"),
    git.onFiles("ls-files", "-z", "--others", "--exclude-standard", `--exclude-from=${excludes}`),
  ]);
  // A nested repository is listed as a folder.
  return lists.flat().filter((path) => !path.endsWith("/"));
}

/** Makes these paths as they are in `source`. No link is followed on either side. */
async function copyFiles(source: string, target: string, paths: RawPath[]): Promise<void> {
  for (const path of paths)
    if (isBelowFolders(target, path)) rmSync(pathIn(target, path), { recursive: true, force: true });
  for (const [count, path] of paths.entries()) {
    if (count % 200 === 199) await breathe();
    if (!isFileIn(source, path)) continue;
    const [from, to] = [pathIn(source, path), pathIn(target, path)];
    writing(`${to}`, () => {
      for (const parent of parentsOf(path))
        if (!statsIn(target, parent)?.isDirectory()) mkdirSync(pathIn(target, parent));
      if (statsIn(source, path)?.isSymbolicLink()) symlinkSync(readlinkSync(from, "buffer"), to);
      else copyFileSync(from, to, constants.COPYFILE_FICLONE);
    });
  }
}

function isBelowFolders(root: string, path: RawPath): boolean {
  return parentsOf(path).every((parent) => statsIn(root, parent)?.isDirectory());
}

function isFileIn(root: string, path: RawPath): boolean {
  const stats = isBelowFolders(root, path) ? statsIn(root, path) : undefined;
  return !!stats && (stats.isFile() || stats.isSymbolicLink());
}
