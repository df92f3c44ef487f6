import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isInside } from "../../config/paths.ts";
import { readBytes } from "../../config/read.ts";
import type { Site } from "../../config/site.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { type UserRepository, userRepository } from "../../snapshots/user-repository.ts";
import { type Checkout, type Git, userGit } from "./git.ts";

/** A checkout with its refs. */
export interface Opened extends Checkout {
  branch: string | null;
  commit: string | null;
  refs: ReadonlyMap<string, string>;
  /** The branches that other worktrees are on, each with that folder. */
  taken: ReadonlyMap<string, string>;
}

const UNDER_WAY = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick",
  BISECT_LOG: "bisect",
};
const REF_FORMAT = "--format=%(HEAD)%00%(objectname)%00%(refname)%00%(worktreepath)";

/** The repository whose top is this folder. */
export function repositoryAt(root: string): UserRepository | null {
  const found = userRepository(root);
  if (found?.root !== root) return null;
  // Not from `commondir`, which a sandbox can make.
  const above = dirname(found.gitFolder);
  return { ...found, common: basename(above) === "worktrees" ? dirname(above) : found.gitFolder };
}

export function refuseHome({ places }: Site, folder: string): void {
  if (isInside(folder, places.home))
    throw new Refusal("invalid", `${folder} is or holds a home folder, which is never moved. Use a project's folder.`);
}

export function linesIn(file: string): string[] {
  return existsSync(file) ? readBytes(file).toString().split("\n").filter(Boolean) : [];
}

export async function openCheckout(site: Site, root: string): Promise<Opened> {
  const repository = repositoryAt(root);
  const git = userGit({ site, root, repository });
  const [settings, listing] = await Promise.all([
    git.text(["config", "--list", "-z"]),
    repository ? git.text(["for-each-ref", REF_FORMAT, "refs/heads", "refs/remotes", "refs/tags"]) : "",
  ]);
  const config = new Map(
    settings.split("\0").map((setting): [string, string] => {
      const [key = "", ...value] = setting.split("\n");
      return [key, value.length > 0 ? value.join("\n") : "true"];
    }),
  );
  const [refs, taken] = [new Map<string, string>(), new Map<string, string>()];
  let head: string | undefined;
  for (const [mark, commit = "", ref, worktree] of listing.split("\n").map((line) => line.split("\0"))) {
    if (ref) refs.set(ref, commit);
    if (mark === "*") head = ref;
    else if (ref && worktree) taken.set(ref, worktree);
  }
  const shallow = repository ? linesIn(join(repository.common, "shallow")) : [];
  const where = repository ? await headOf(git, head, refs) : { branch: null, commit: null };
  return { site, root, repository, config, shallow, refs, taken, ...where };
}

/** Refuses a checkout whose state is more than its commit, index and files. */
export function requireSettled({ root, repository, config }: Checkout): void {
  if (!repository) return;
  const busy = Object.entries(UNDER_WAY).find(([name]) => existsSync(join(repository.gitFolder, name)))?.[1];
  if (busy) throw new Refusal("conflict", `A ${busy} is in progress in ${root}. Finish or abort it first.`);
  if ((config.get("extensions.objectformat") ?? "sha1") !== "sha1")
    throw new Refusal("invalid", `${root} is a SHA-256 repository, which cannot be moved.`);
}

export function filtersOf({ config }: Checkout): string[] {
  return [...new Set([...config.keys()].flatMap((key) => /^filter\.(.+)\.(smudge|process)$/.exec(key)?.[1] ?? []))];
}

async function headOf(
  git: Git,
  marked: string | undefined,
  refs: Opened["refs"],
): Promise<Pick<Opened, "branch" | "commit">> {
  const ref = marked ?? (await git.text(["symbolic-ref", "-q", "HEAD"]).catch(() => null));
  if (ref === null) return { branch: null, commit: await git.text(["rev-parse", "--verify", "HEAD"]) };
  return { branch: ref.replace(/^refs\/heads\//, ""), commit: refs.get(ref) ?? null };
}
