import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as z from "zod/mini";
import { tryJson } from "../protocol/json.ts";
import { Refusal } from "../protocol/refusal.ts";
import { canonical, child } from "./paths.ts";
import type { Places } from "./places.ts";
import { readBytes } from "./read.ts";
import { foldersDown } from "./repository.ts";
import { replaceFile } from "./write.ts";

/** A git worktree that Segue made. Its record lies beside it, so any conversation that works there finds it. */
export interface Worktree {
  /** The folder that holds the worktree and what Segue keeps about it. */
  home: string;
  root: string;
  /** The branch that was made for it. */
  branch: string;
  /** The root of the checkout that it was made from, and is merged into. That may be another worktree. */
  checkout: string;
  /** The root of the user's own checkout, whose config, trust and grants hold here. */
  project: string;
  /** The workspace that it was made from, as a path from the root. */
  subfolder: string;
}

const schema = z.lazy(() =>
  z.object({
    folder: z.string(),
    branch: z.string(),
    checkout: z.string(),
    project: z.string(),
    subfolder: z.string(),
  }),
);
const RECORD = "worktree.json";
/** The kept file that is there while a merge is under way. */
export const UNFINISHED_MERGE = "unfinished.json";

export function worktreesFolder({ data }: Places): string {
  return child(canonical(data), "segue/worktrees");
}

/** A file of Segue's own about a worktree. It is outside the worktree, and so out of the sandbox's reach. */
export function keptFile({ home }: Pick<Worktree, "home">, name: string): string {
  return child(home, `.segue/${name}`);
}

/** The worktree that a path lies in, even if its files are gone. */
export function worktreeAt(places: Places, path: string): Worktree | null {
  const [all, real] = [`${worktreesFolder(places)}/`, canonical(path)];
  const [name] = real.startsWith(all) ? real.slice(all.length).split("/") : [];
  return name ? recordedIn(all + name) : null;
}

/** The checkout that the worktree around a path was made from, then the one that that was made from, and so on. */
export function checkoutsBehind(path: string): string[] {
  const line = new Set([canonical(path)]);
  for (const each of line) {
    for (const folder of foldersDown("/", each)) {
      const worktree = recordedIn(folder);
      if (worktree) line.add(worktree.checkout).add(worktree.project);
    }
  }
  return [...line].slice(1);
}

function recordedIn(home: string): Worktree | null {
  const file = keptFile({ home }, RECORD);
  if (!existsSync(file)) return null;
  const record = z.safeParse(schema, tryJson(readBytes(file).toString())).data;
  if (!record) return null;
  const { folder, ...rest } = record;
  return { ...rest, home, root: join(home, folder) };
}

export function recordWorktree({ home, root, ...rest }: Worktree): void {
  replaceFile(keptFile({ home }, RECORD), `${JSON.stringify({ folder: relative(home, root), ...rest })}\n`);
}

/** The place in the user's own checkout that a path in a worktree stands for. Any other path stands for itself. */
export function inProject(places: Places, path: string): string {
  const worktree = worktreeAt(places, path);
  if (!worktree || !existsSync(worktree.project)) return path;
  return join(worktree.project, relative(worktree.root, canonical(path)));
}

export function tooLateForWorktree(id: string): Refusal {
  const cure = "Leave out --worktree, or begin another conversation.";
  return new Refusal("invalid", `Only a new conversation can get a worktree, and ${id} has begun without one. ${cure}`);
}
