import { accessSync, constants, existsSync, readdirSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { canonical } from "../../config/paths.ts";
import { foldersDown } from "../../config/repository.ts";
import type { Site } from "../../config/site.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { oidOf } from "../../snapshots/files.ts";
import { type Base, Bases } from "./bases.ts";
import { filtersOf, type Opened, openCheckout, refuseHome, requireSettled } from "./checkout.ts";
import { versionAt } from "./disk.ts";
import { withShadow } from "./git.ts";
import { type Need, type Offer, parseOffer } from "./parcel.ts";
import { isSameRemote, remotesIn } from "./remotes.ts";
import { readFiltered, readIndex, readStatus, type Status } from "./status.ts";
import { named } from "./words.ts";

export interface Target extends Opened {
  /** Absent or empty. */
  isNew: boolean;
  base: Base | null;
}

const MOST_TIPS = 500;

export async function assessWork(site: Site, offered: Offer, folder: string): Promise<Need> {
  const offer = parseOffer(offered);
  const target = await openTarget(site, folder, offer);
  const { root, base, shallow } = target;
  const filters = filtersOf(target);
  if (target.isNew) return { commits: [], shallow, files: [], filters };
  return withShadow(target, target.commit, async (git) => {
    const [status, shared, index] = await Promise.all([
      readStatus(git, target),
      git.having(offer.commits),
      filters.length > 0 ? readIndex(git, target) : null,
    ]);
    const tips = tipsOf(target);
    const sharesRemote = remotesIn(target.config).some(([, own]) =>
      offer.remotes.some(([, url]) => isSameRemote(own, url)),
    );
    if (!base && tips.length > 0 && shared.length === 0 && !sharesRemote)
      throw new Refusal("conflict", `${root} is a clone of another repository. Name another folder.`);
    if (!base) refuseOwnChanges(root, status);
    const dirty = new Set([...status.changed, ...status.untracked]);
    const files: Need["files"] = [];
    for (const [path, left] of base?.changed ?? [])
      if (left && dirty.has(path) && (await versionAt(root, path)) === left) files.push([path, oidOf(left)]);
    for (const path of index ? (await readFiltered(git, target, index)).keys() : [])
      if (!dirty.has(path)) files.push([path, oidOf(index?.entries.get(path) ?? "")]);
    return { commits: [...new Set([...shared, ...tips.slice(0, MOST_TIPS)])], shallow, files, filters };
  });
}

export async function openTarget(
  site: Site,
  folder: string,
  { lineage, isRepository }: Pick<Offer, "lineage" | "isRepository">,
): Promise<Target> {
  if (!isAbsolute(folder)) throw new Refusal("invalid", `${folder} is not an absolute path.`);
  const root = canonical(folder);
  refuseHome(site, root);
  const nearest = foldersDown("/", root).findLast((each) => existsSync(each)) ?? "/";
  if (!statSync(nearest).isDirectory())
    throw new Refusal("conflict", `${nearest} is a file, so ${folder} cannot hold the work. Name another folder.`);
  if (!isWritable(nearest))
    throw new Refusal("storage", `${folder} cannot be written to. Make ${nearest} writable, or name another folder.`);
  const isNew = nearest !== root || readdirSync(root).every((name) => name === ".DS_Store");
  const checkout = await openCheckout(site, root);
  requireSettled(checkout);
  const base = isNew ? null : new Bases(site, root).sharedWith(lineage);
  if (!isNew && !base && !(checkout.repository && isRepository)) {
    const what = isRepository ? "is not a clone of this repository" : "is not where this work has been before";
    throw new Refusal("conflict", `${root} is not empty, and ${what}. Name another folder.`);
  }
  return { ...checkout, isNew, base };
}

export function refuseOwnChanges(root: string, { staged, changed, deleted }: Status): void {
  const own = [...staged.map(([path]) => path), ...changed, ...deleted];
  if (own.length === 0) return;
  const cure = "Commit or stash them there, or name another folder";
  throw new Refusal("conflict", `${root} has uncommitted changes of its own: ${named(own)}. ${cure}.`);
}

/** The commits that its branches and those of its remotes are at. */
export function tipsOf({ commit, refs }: Opened): string[] {
  const tips = [...refs].flatMap(([ref, tip]) => (ref.startsWith("refs/tags/") ? [] : [tip]));
  return [...new Set(commit ? [commit, ...tips] : tips)];
}

export function isWritable(folder: string | Buffer): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
