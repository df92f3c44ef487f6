import { existsSync } from "node:fs";
import { relative } from "node:path";
import { canonical, isInside } from "../../config/paths.ts";
import { repositoryRoot } from "../../config/repository.ts";
import type { Site } from "../../config/site.ts";
import { counted } from "../../protocol/amounts.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { statsIn } from "../../snapshots/files.ts";
import type { RawPath } from "../../store/ledger.ts";
import { inMegabytes } from "../../tools/text.ts";
import { Bases } from "./bases.ts";
import { type Opened, openCheckout, refuseHome, requireSettled } from "./checkout.ts";
import { pace } from "./disk.ts";
import { withShadow } from "./git.ts";
import { moveLimits } from "./limits.ts";
import { isRefName, isSafePath, type Offer, type Parcel, readParcel } from "./parcel.ts";
import { portableUrl, remotesIn } from "./remotes.ts";
import { readStatus } from "./status.ts";
import { named } from "./words.ts";

const DEEPEST_SAMPLE = 20_000;

export async function describeWork(site: Site, workspace: string): Promise<Offer> {
  const source = await openSource(site, workspace);
  const { root, below, commit } = source;
  const history = await withShadow(source, commit, async (git) => {
    const [status, listing] = await Promise.all([
      readStatus(git, source),
      commit ? git.text(["rev-list", "--first-parent", `-n${DEEPEST_SAMPLE}`, commit]) : "",
    ]);
    await requireWithinLimits(root, [...status.changed, ...status.untracked]);
    return listing.split("\n").filter(Boolean);
  });
  const isSampled = (_: string, at: number): boolean => at < 32 || (at & (at - 1)) === 0 || at === history.length - 1;
  const upstream = upstreamOf(source)?.commit;
  return {
    root,
    below,
    isRepository: source.repository !== null,
    commits: [...history.filter(isSampled), ...(upstream ? [upstream] : [])],
    remotes: portableRemotes(source),
    lineage: new Bases(site, root).lineage,
  };
}

/** `packed` is the folder that `packWork` wrote. */
export async function noteLeft(site: Site, workspace: string, packed: string): Promise<void> {
  await new Bases(site, rootOf(site, workspace)).add(readParcel(packed), packed);
}

export async function openSource(site: Site, workspace: string): Promise<Opened & { below: string }> {
  if (!existsSync(workspace)) throw new Refusal("missing", `The workspace ${workspace} is gone.`);
  const root = rootOf(site, workspace);
  refuseHome(site, root);
  const source = await openCheckout(site, root);
  requireSettled(source);
  if (source.branch !== null && !isRefName(source.branch))
    throw new Refusal("invalid", `The name of the branch in ${root} cannot travel. Rename the branch.`);
  return { ...source, below: relative(root, canonical(workspace)) };
}

export async function requireWithinLimits(root: string, paths: RawPath[]): Promise<void> {
  const refuse = (what: string): never => {
    throw new Refusal("tooLarge", `${root} has ${what}. Add what need not travel to .gitignore.`);
  };
  if (paths.length > moveLimits.files) refuse(`over ${counted(moveLimits.files, "changed or untracked file")}`);
  const sizes: number[] = [];
  for (const path of paths) {
    await pace();
    sizes.push(statsIn(root, path)?.size ?? 0);
  }
  const large = paths.filter((_, at) => (sizes[at] ?? 0) > moveLimits.file);
  if (large.length > 0) refuse(`files over ${inMegabytes(moveLimits.file)}: ${named(large)}`);
  if (sizes.reduce((sum, size) => sum + size, 0) > moveLimits.bytes)
    refuse(`over ${inMegabytes(moveLimits.bytes)} in changed and untracked files`);
  const unsafe = paths.filter((path) => !isSafePath(path));
  if (unsafe.length > 0)
    throw new Refusal("invalid", `In ${root}, ${named(unsafe)} could be taken for .git. Rename or ignore it.`);
}

export function portableRemotes({ config, repository }: Opened): Parcel["remotes"] {
  return (repository ? remotesIn(config) : []).flatMap(([name, address]) => {
    const url = portableUrl(address);
    return url && isRefName(name) ? [[name, url]] : [];
  });
}

export function upstreamOf(source: Opened): Parcel["upstream"] {
  const remote = source.config.get(`branch.${source.branch}.remote`);
  const branch = source.config.get(`branch.${source.branch}.merge`)?.replace(/^refs\/heads\//, "");
  if (!remote || !branch || !isRefName(branch) || !portableRemotes(source).some(([name]) => name === remote))
    return null;
  return { remote, branch, commit: source.refs.get(`refs/remotes/${remote}/${branch}`) ?? null };
}

/** A home folder that is a repository, for its dotfiles, does not make each folder in it part of one. */
function rootOf({ places }: Site, workspace: string): string {
  const top = repositoryRoot(canonical(workspace));
  return top && !isInside(top, places.home) ? top : canonical(workspace);
}
