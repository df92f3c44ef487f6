import { readdirSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import type { ChangeSet, RawPath, Version } from "../store/ledger.ts";
import { blobId, currentAt, LINK, modeOf, oidOf, parentsOf, pathIn, statsIn } from "./files.ts";
import { type Archive, type FileHistory, joined, keyOf, storeOf } from "./history.ts";
import { mergeThreeWays } from "./merge.ts";
import type { SnapshotStore } from "./store.ts";

/** What taking changes back would do to one file. */
export interface Reversal {
  file: FileHistory;
  from: Version;
  to: Version;
  /** The user has changed the file too, and that stays. */
  merged: boolean;
}

export interface Plan {
  reversals: Reversal[];
  /** The files that are left as they are, each with the reason. */
  left: { file: FileHistory; why: string }[];
  /** Content that no store has yet, by its id. */
  made: Map<string, Buffer>;
}

export const CLASH = "you changed it too, in the same place";
const EXPIRED = "its snapshot is no longer kept";

/** Works out how each file would be without these changes, and with all that anyone else has done to it. It writes nothing. */
export async function planTakingBack(archive: Archive, files: FileHistory[]): Promise<Plan> {
  const plan: Plan = { reversals: [], left: [], made: new Map() };
  for (const name of new Set(files.map(({ store }) => store))) {
    const store = storeOf(archive, name);
    const own = files.filter((file) => file.store === name);
    const kept = await store.sizes([...new Set(own.flatMap(({ steps }) => steps.flatMap(oidsOf)))]);
    for (const [count, file] of own.entries()) {
      if (count % 100 === 99) await breathe();
      const steps = joined(file);
      const now = steps.length > 0 ? currentAt(file.root, file.path) : null;
      if (now === null) continue;
      const isLost = !steps.flatMap(oidsOf).every((oid) => kept.has(oid));
      if (!now || isLost) {
        plan.left.push({ file, why: isLost ? EXPIRED : "it is too large now, or cannot be read" });
        continue;
      }
      if (now.version && now.bytes && !kept.has(oidOf(now.version))) plan.made.set(oidOf(now.version), now.bytes);
      const to = await without(steps, now.version, store, plan.made);
      if (to === undefined) plan.left.push({ file, why: CLASH });
      else if (to !== now.version)
        plan.reversals.push({ file, from: now.version, to, merged: to !== steps[0]?.before });
    }
  }
  const removed = new Set(plan.reversals.flatMap(({ file, to }) => (to === null ? [keyOf(file)] : [])));
  const blocked = plan.reversals.filter(({ file, from }) => from === null && isBlocked(file, removed));
  plan.left.push(...blocked.map(({ file }) => ({ file, why: "something else is in its place" })));
  return { ...plan, reversals: plan.reversals.filter((reversal) => !blocked.includes(reversal)) };
}

/** A version of a file with these steps taken back; `undefined` if that clashes with what has happened between or since. */
export async function without(
  steps: FileHistory["steps"],
  start: Version,
  store: SnapshotStore,
  made: Map<string, Buffer>,
): Promise<Version | undefined> {
  let now = start;
  for (const { before, after } of steps.toReversed()) {
    if (now === after || now === before) {
      now = before;
      continue;
    }
    if (now === null || before === null || after === null) return undefined;
    const [base, ours, theirs] = [after, now, before].map(oidOf) as [string, string, string];
    if (base !== ours && base !== theirs && [now, before, after].some((version) => modeOf(version) === LINK))
      return undefined;
    if (new Set([now, before, after].map((version) => modeOf(version) === LINK)).size > 1) return undefined;
    const mode = modeOf(modeOf(now) === modeOf(after) ? before : now);
    const oid =
      base === theirs || ours === theirs
        ? ours
        : base === ours
          ? theirs
          : await merged([base, ours, theirs], store, made);
    if (oid === null) return undefined;
    now = `${mode} ${oid}`;
  }
  return now;
}

/** Puts the content that a plan needs in the stores, and gives its changes as the ledger keeps them. */
export async function changeSetsOf(archive: Archive, { reversals, made }: Plan): Promise<ChangeSet[]> {
  const sets = new Map<string, ChangeSet>();
  for (const { file, from, to } of reversals) {
    const { workspace, store, path } = file;
    const set = sets.get(`${store} ${workspace}`) ?? { workspace, store, changes: [] };
    sets.set(`${store} ${workspace}`, set);
    set.changes.push([path, from, to]);
    for (const bytes of oidsOf({ before: from, after: to }).flatMap((oid) => made.get(oid) ?? []))
      await storeOf(archive, store).put(bytes);
  }
  return [...sets.values()];
}

export function oidsOf({ before, after }: FileHistory["steps"][number]): string[] {
  return [before, after].flatMap((version) => (version ? [oidOf(version)] : []));
}

async function merged(oids: string[], store: SnapshotStore, made: Map<string, Buffer>): Promise<string | null> {
  const stored = await store.blobs(oids.filter((oid) => !made.has(oid)));
  const [base, ours, theirs] = oids.map((oid) => made.get(oid) ?? stored.get(oid));
  const bytes = base && ours && theirs && mergeThreeWays(base, ours, theirs);
  if (!bytes) return null;
  made.set(blobId(bytes), bytes);
  return blobId(bytes);
}

/** Whether a file could not come back: a folder with files that stay has its name, or a file that stays has its folder's. */
function isBlocked({ root, workspace, path }: FileHistory, removed: Set<string>): boolean {
  const goes = (each: RawPath): boolean => removed.has(keyOf({ workspace, path: each }));
  const inTheWay = parentsOf(path).find((parent) => statsIn(root, parent)?.isDirectory() === false);
  if (inTheWay !== undefined) return !goes(inTheWay);
  const empties = (each: RawPath): boolean =>
    statsIn(root, each)?.isDirectory()
      ? readdirSync(pathIn(root, each), "latin1").every((name) => empties(`${each}/${name}`))
      : goes(each);
  return !statsIn(root, ".") || (statsIn(root, path) !== undefined && !empties(path));
}
