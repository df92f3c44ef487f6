import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { child } from "./paths.ts";
import { readBounded } from "./read.ts";

// These read git's files and never run git, since a repository's config can name programs for it to run.

const LONGEST_POINTER = 8192;

/** The folders from `top` down to `bottom`, which lies in it. */
export function foldersDown(top: string, bottom: string): string[] {
  const parent = dirname(bottom);
  return bottom === top || parent === bottom ? [bottom] : [...foldersDown(top, parent), bottom];
}

/** The nearest folder at or above this one that is a git work tree's root. One that another user made does not count. */
export function repositoryRoot(folder: string): string | null {
  const owner = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.uid;
  const root = foldersDown("/", folder).findLast((each) => existsSync(child(each, ".git")));
  return root && [owner(folder), process.geteuid?.()].includes(owner(join(root, ".git"))) ? root : null;
}

/** A linked worktree or a submodule has a file that points to its git folder. */
export function gitFolderOf(root: string): string {
  const dotGit = join(root, ".git");
  return statSync(dotGit).isDirectory() ? dotGit : resolve(root, firstLine(dotGit).replace(/^gitdir: /, ""));
}

/** `null` unless the folder is in a linked worktree. */
export function mainCheckoutOf(folder: string): string | null {
  try {
    const root = repositoryRoot(folder);
    return (root && /^(.+)\/\.git\/worktrees\/[^/]+$/.exec(gitFolderOf(root))?.[1]) ?? null;
  } catch {
    return null;
  }
}

/** `null` when HEAD is on no branch, or cannot be read. */
export function branchOf(root: string): string | null {
  try {
    return /^ref: refs\/heads\/([^.\s]\S{0,200})$/.exec(firstLine(join(gitFolderOf(root), "HEAD")))?.[1] ?? null;
  } catch {
    return null;
  }
}

function firstLine(file: string): string {
  return readBounded(file, LONGEST_POINTER).toString().split(/\r?\n/, 1)[0] ?? "";
}
