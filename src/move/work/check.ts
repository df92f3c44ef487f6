import { existsSync, mkdirSync, statfsSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { foldersDown } from "../../config/repository.ts";
import type { Site } from "../../config/site.ts";
import { replaceFile } from "../../config/write.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { oidOf, parentsOf, pathIn, statsIn } from "../../snapshots/files.ts";
import type { Change, RawPath, Version } from "../../store/ledger.ts";
import { inMegabytes } from "../../tools/text.ts";
import { Bases } from "./bases.ts";
import { settleHead, settleRemotes, takeObjects } from "./commits.ts";
import { firstStaying, obstacleAbove, pace } from "./disk.ts";
import { shadowGit } from "./git.ts";
import { isAlike, Merger } from "./merge.ts";
import { type Outcome, workOut } from "./outcome.ts";
import { BYTES, Contents, damaged, isSafePath, PACK, readParcel } from "./parcel.ts";
import { CHECKED, type FileStep, PLAN, type Plan, SHADOW } from "./plan.ts";
import { makeReady } from "./ready.ts";
import { difference, type Files, isSubmodule, readIndex, readStatus, type Status } from "./status.ts";
import { isWritable, openTarget, refuseOwnChanges } from "./target.ts";
import { lineOn, named } from "./words.ts";

export async function checkWork(site: Site, staged: string, folder: string): Promise<string[]> {
  const began = Date.now();
  const checked = join(staged, CHECKED);
  await rm(checked, { recursive: true, force: true });
  const parcel = readParcel(staged);
  const sent = new Contents(join(staged, BYTES), parcel.contents);
  if (!sent.isWhole) throw damaged("its files are cut off");
  const target = await openTarget(site, folder, parcel);
  const { root, base, isNew } = target;
  mkdirSync(checked, { mode: 0o700 });
  const shadow = join(checked, SHADOW);
  const git = shadowGit(target, shadow, target.commit);
  const [status, index] = await Promise.all([readStatus(git, target), readIndex(git, target)]);
  if (!base) refuseOwnChanges(root, status);

  const notes: string[] = [];
  const shallow = await takeObjects(git, shadow, target, parcel, staged);
  const head = parcel.isRepository ? await settleHead(git, target, parcel, notes) : null;
  const merger = new Merger(git, root, base ? [sent, new Bases(site, root).contentsOf(base)] : [sent]);
  const outcome = await workOut({ git, merger, target, status, index, parcel, commit: head?.commit ?? null });
  const { ours, result } = outcome;
  const [changes, restaged] = [await difference(ours.files, result.files), await difference(ours.index, result.index)];
  const unsafe: RawPath[] = [];
  for (const path of new Set([...changes.keys(), ...restaged.keys()])) {
    await pace();
    if (!isSafePath(path)) unsafe.push(path);
  }
  if (unsafe.length > 0) throw damaged(`${named(unsafe)} would lead out of ${root} or into .git`);
  const clashes = [
    ...merger.clashes,
    ...(await belowFiles(result.files)),
    ...(await belowFiles(result.index)),
    ...(isNew ? [] : await inTheWay(root, changes)),
  ];
  if (clashes.length > 0) {
    const cure = "Make them agree, or put one version aside, and move again";
    throw new Refusal("conflict", `${root} has changes that clash with this work: ${named(clashes)}. ${cure}.`);
  }

  const files = await makeReady({ git, root, checked, parcel, sent, made: merger.made, outcome, began }, changes);
  await requireRoom(root, staged, files);
  for (const version of restaged.values()) {
    const input = version && merger.made.get(oidOf(version));
    if (input) await git.bytes(["hash-object", "-w", "--stdin"], { input });
  }
  const entries = [...restaged].map(([path, to]): Change => [path, index.entries.get(path) ?? null, to]);
  const plan: Plan = {
    isNew,
    files,
    folders: [parcel.below, ...entries.flatMap(([path, , to]) => (isSubmodule(to) ? [path] : []))].filter(Boolean),
    git: head && { ...head, ...(await settleRemotes(git, target, parcel)), shallow, index: entries },
  };
  replaceFile(join(checked, PLAN), JSON.stringify(plan));

  return [...notes, ...notesOnFiles(root, status, outcome, merger, files)];
}

function notesOnFiles(
  root: string,
  status: Status,
  { theirs, result, exact }: Outcome,
  { merged }: Merger,
  steps: FileStep[],
): string[] {
  const hidden = new Set([...status.ignored, ...status.secrets].map((path) => path.replace(/\/$/, "")));
  const isHidden = (path: RawPath): boolean => [path, ...parentsOf(path)].some((each) => hidden.has(each));
  const differs = (path: RawPath): boolean => !isAlike(result.files.get(path), theirs.files.get(path));
  const own = [
    ...[...status.staged.map(([path]) => path), ...status.changed, ...status.deleted].filter(differs),
    ...status.untracked.filter((path) => !exact.has(path) || differs(path)),
  ];
  const replaced = steps.flatMap(({ path, from }) => (from && isHidden(path) ? [path] : []));
  return [
    ...lineOn(`Merged with changes made in ${root}`, [...merged]),
    ...lineOn(
      `Kept as they are in ${root}`,
      own.filter((path) => !merged.has(path)),
    ),
    ...lineOn(`Ignored in ${root}, and changed by this work`, replaced),
  ];
}

/** The files and links that another path of the set would lead through. */
async function belowFiles(files: Files): Promise<RawPath[]> {
  const folders = new Set<RawPath>();
  let count = 0;
  for (const path of files.keys()) {
    if (++count % 1000 === 0) await pace();
    if (!folders.has(path.slice(0, Math.max(0, path.lastIndexOf("/")))))
      for (const parent of parentsOf(path)) folders.add(parent);
  }
  return [...folders].filter((folder) => files.has(folder));
}

/** What stays on the disk where a new file, or its folder, must go. */
async function inTheWay(root: string, changes: Map<RawPath, Version>): Promise<RawPath[]> {
  const goes = (path: RawPath): boolean => changes.get(path) === null;
  const found: RawPath[] = [];
  for (const [path, version] of changes) {
    await pace();
    const above = obstacleAbove(root, path);
    if (above !== undefined) {
      if (version !== null && !goes(above)) found.push(above);
      continue;
    }
    const folder = parentsOf(path).findLast((parent) => statsIn(root, parent)) ?? ".";
    if (!isWritable(pathIn(root, folder)))
      throw new Refusal("storage", `${named([folder])} in ${root} cannot be written to. Make it writable.`);
    const inside = version !== null && statsIn(root, path)?.isDirectory() && (await firstStaying(root, path, goes));
    if (inside) found.push(inside);
  }
  return found;
}

async function requireRoom(root: string, staged: string, files: FileStep[]): Promise<void> {
  let bytes = statSync(join(staged, PACK), { throwIfNoEntry: false })?.size ?? 0;
  for (const { to, ready } of files) {
    await pace();
    if (to) bytes += statsIn(join(staged, CHECKED), ready)?.size ?? 0;
  }
  const { bavail, bsize, blocks } = statfsSync(foldersDown("/", root).findLast((each) => existsSync(each)) ?? "/");
  if (blocks > 0 && bavail * bsize < bytes)
    throw new Refusal("storage", `The disk of ${root} has no room for ${inMegabytes(bytes)}. Free some space.`);
}
