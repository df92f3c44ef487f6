import {
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { canonical } from "../../config/paths.ts";
import { readBytes } from "../../config/read.ts";
import type { Site } from "../../config/site.ts";
import { makeFolder, replaceFile, writing } from "../../config/write.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { LINK, modeOf, parentsOf, pathIn, statsIn } from "../../snapshots/files.ts";
import type { RawPath } from "../../store/ledger.ts";
import { applyToRepository } from "./apply-git.ts";
import { Bases } from "./bases.ts";
import { firstStaying, obstacleAbove, pace, SPECIAL, versionAt } from "./disk.ts";
import { readParcel } from "./parcel.ts";
import { CHECKED, type FileStep, PLAN, type Plan } from "./plan.ts";
import { named } from "./words.ts";

/** Always the same, so that a second try clears away what a crash left of the first. */
const UNFINISHED = ".segue-move.tmp";
const DONE = "done.json";

export async function applyWork(site: Site, staged: string, folder: string): Promise<string[]> {
  const checked = join(staged, CHECKED);
  const read = <Value>(name: string): Value => JSON.parse(readBytes(join(checked, name)).toString());
  // Work goes on once this is done, and a late repeat must not take that for a change to be worked around.
  if (existsSync(join(checked, DONE))) return read(DONE);
  const [plan, parcel] = [read<Plan>(PLAN), readParcel(staged)];
  writing(folder, () => mkdirSync(canonical(folder), { recursive: true }));
  const root = canonical(folder);
  const suffix = `moved-${parcel.id.slice(0, 6)}`;
  const notes: string[] = [];

  const removals = plan.files.filter(({ to }) => to === null);
  for (const step of removals) notes.push(...(await remove(root, step)));
  for (const emptied of [...new Set(removals.flatMap(({ path }) => parentsOf(path)))].sort().reverse())
    await attempt(() => obstacleAbove(root, emptied) ?? rmdirSync(pathIn(root, emptied)));
  for (const step of plan.files.filter(({ to }) => to !== null)) {
    try {
      notes.push(...(await place(root, checked, step, suffix)));
    } catch (error) {
      const rescue = join(site.places.data, "segue", "moved-work", suffix);
      makeFolder(rescue);
      await write(rescue, step.path, checked, step);
      notes.push(`${named([step.path])} could not be written (${messageOf(error)}). It is in ${rescue}.`);
    }
  }
  for (const empty of plan.folders)
    await attempt(() => obstacleAbove(root, empty) ?? mkdirSync(pathIn(root, empty), { recursive: true }));
  if (plan.git) notes.push(...(await applyToRepository(site, root, checked, plan.git, suffix)));

  const bases = new Bases(site, root);
  if (plan.isNew) bases.forget();
  await bases.add(parcel, staged);
  replaceFile(join(checked, DONE), JSON.stringify(notes), { sync: false });
  return notes;
}

/** For what need not succeed, such as removing a folder that may not be empty. */
async function attempt(act: () => unknown): Promise<void> {
  await pace()
    .then(act)
    .catch(() => {});
}

async function remove(root: string, { path, from }: FileStep): Promise<string[]> {
  try {
    const now = await versionAt(root, path);
    if (now === from) unlinkSync(pathIn(root, path));
    else if (now !== null) return [`${named([path])} changed during the move, so it was not deleted.`];
    return [];
  } catch (error) {
    return [`${named([path])} could not be deleted (${messageOf(error)}).`];
  }
}

/** What someone has put at a path since the check stays there, and the file that arrives goes beside it. */
async function place(root: string, checked: string, step: FileStep, suffix: string): Promise<string[]> {
  const { path, from, to } = step;
  const now = await versionAt(root, path).catch(() => SPECIAL);
  if (now === to) return [];
  const isFullFolder = async (): Promise<boolean> =>
    statsIn(root, path)?.isDirectory() === true && (await firstStaying(root, path, () => false)) !== undefined;
  const taken =
    obstacleAbove(root, path) ?? ((now !== null && now !== from) || (await isFullFolder()) ? path : undefined);
  if (taken === undefined) {
    await write(root, path, checked, step);
    return [];
  }
  const beside = `${taken}.${suffix}${path.slice(taken.length)}`;
  if (!statsIn(root, beside)) await write(root, beside, checked, step);
  return [`${named([taken])} changed during the move, and was kept. The version that arrived is ${named([beside])}.`];
}

async function write(root: string, path: RawPath, checked: string, { to, ready }: FileStep): Promise<void> {
  const parents = parentsOf(path);
  for (const parent of parents) if (!statsIn(root, parent)?.isDirectory()) mkdirSync(pathIn(root, parent));
  if (statsIn(root, path)?.isDirectory()) removeEmptyTree(root, path);
  const unfinished = pathIn(root, [...parents.slice(-1), UNFINISHED].join("/"));
  const mode = modeOf(to ?? "");
  rmSync(unfinished, { force: true });
  try {
    if (mode === LINK) symlinkSync(readlinkSync(pathIn(checked, ready), "buffer"), unfinished);
    else {
      await copyFile(pathIn(checked, ready), unfinished, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      chmodSync(unfinished, Number.parseInt(mode, 8) & 0o777);
    }
    renameSync(unfinished, pathIn(root, path));
  } catch (error) {
    rmSync(unfinished, { force: true });
    throw error;
  }
}

function removeEmptyTree(root: string, folder: RawPath): void {
  for (const name of readdirSync(pathIn(root, folder), "latin1"))
    if (statsIn(root, `${folder}/${name}`)?.isDirectory()) removeEmptyTree(root, `${folder}/${name}`);
  rmdirSync(pathIn(root, folder));
}
