import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Site } from "../config/site.ts";
import type { Worktree } from "../config/worktree.ts";
import type { FileChange } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Failure } from "../snapshots/apply.ts";
import { diffsOf } from "../snapshots/diffs.ts";
import { currentAt, fromRaw, LINK, modeOf, oidOf } from "../snapshots/files.ts";
import type { FileHistory } from "../snapshots/history.ts";
import { CLASH, changeSetsOf, planTakingBack } from "../snapshots/take-back.ts";
import type { Change, RawPath, Version } from "../store/ledger.ts";
import { guardedAmong } from "./guarded.ts";
import { inTurn } from "./lock.ts";
import { hasMarkers, withMarkers } from "./markers.ts";
import { type Standing, Work } from "./work.ts";

/** A file that stands in the way, by its path from the root. */
export interface Obstacle {
  path: string;
  why: string;
}

export interface Merge {
  /** What the checkout gets, as diffs from how it is now. With a conflict it gets nothing, and this is empty. */
  changes: FileChange[];
  conflicts: Obstacle[];
  /** Work that stays in the worktree although the rest is merged. */
  leftOut: Obstacle[];
  /** Names exactly these changes. */
  signature: string;
}

export interface MergeOptions {
  /** The signature of the preview that the user agreed to. */
  shown?: string;
  /** For a merge that no person looks at, of work that was confined: what a sandbox guards is a conflict. */
  confined?: boolean;
}

interface Plan {
  standing: Standing;
  changes: Change[];
  clashes: { path: RawPath; why: string }[];
}

/** What a merge would do now. */
export function previewMerge(site: Site, worktree: Worktree): Promise<Merge> {
  return withWork(site, worktree, async (work) => describe(work, await plan(work)));
}

/**
 * Brings a worktree's work into the files of its checkout, as three-way merges with what has happened there. On a
 * conflict it changes nothing. Neither index and no branch is touched, and the next merge brings only newer work.
 */
export function mergeWorktree(site: Site, worktree: Worktree, { shown, confined }: MergeOptions = {}): Promise<Merge> {
  return withWork(site, worktree, async (work) => {
    const planned = await plan(work);
    if (confined)
      planned.clashes.push(
        ...guardedAmong(
          site.places,
          worktree,
          planned.changes.map(([path]) => path),
        ),
      );
    const merge = await describe(work, planned);
    if (shown !== undefined && shown !== merge.signature)
      throw new Refusal("conflict", "The files have changed since that was shown, so nothing was merged. Ask again.");
    if (merge.conflicts.length > 0) return merge;
    const { base, tooLarge } = planned.standing;
    const next = { ...base, unmerged: base.unmerged.filter(([path]) => tooLarge.includes(path)), marked: [] };
    const failed = obstaclesOf(
      await work.carryOut({ root: worktree.checkout, changes: planned.changes, last: base, next }),
    );
    const changes = merge.changes.filter(({ path }) => !failed.some((each) => each.path === path));
    return { ...merge, changes, leftOut: [...merge.leftOut, ...failed] };
  });
}

/**
 * Hands the conflicts over to the worktree: a text file there gets the checkout's changes, with markers where the two
 * clash. From then on, what the worktree makes of these files is what a merge brings.
 */
export function markConflicts(site: Site, worktree: Worktree): Promise<(Obstacle & { isMarked: boolean })[]> {
  return withWork(site, worktree, async (work) => {
    const { standing, clashes } = await plan(work);
    const { base } = standing;
    const unmerged = new Map(base.unmerged.map((change) => [change[0], change]));
    const marked = new Set(base.marked);
    const changes: Change[] = [];
    for (const { path } of clashes) {
      const [, before = null, after = null] = unmerged.get(path) ?? [];
      const theirs = currentAt(worktree.checkout, path);
      if (!theirs || isUnresolved(work, base.marked, path)) continue;
      if (theirs.bytes) await work.store.put(theirs.bytes);
      const both = await withMarkers(work, { base: before, worktree: after, checkout: theirs.version });
      if (both) changes.push([path, after, both]);
      if (both) marked.add(path);
      unmerged.set(path, [path, theirs.version, after]);
    }
    const next = { ...base, unmerged: [...unmerged.values()], marked: [...marked] };
    await work.carryOut({ root: worktree.root, changes, last: base, next });
    return clashes.map(({ path, why }) => ({
      path: fromRaw(path),
      why,
      isMarked: isUnresolved(work, [...marked], path),
    }));
  });
}

/** Finishes the merge that a killed process began. Gives what it could not write; `null` if there was no such merge. */
export function finishMerge(site: Site, worktree: Worktree): Promise<Obstacle[] | null> {
  return inTurn(site.places, worktree.project, async () => {
    const step = await new Work(site, worktree).finish();
    return step?.root === worktree.checkout ? obstaclesOf(step.failures) : null;
  });
}

/** The files whose work the checkout lacks. */
export function unmergedFiles(site: Site, worktree: Worktree): Promise<string[]> {
  return withWork(site, worktree, async (work) => {
    const standing = await work.look();
    const planned = existsSync(worktree.checkout) ? await plan(work, standing) : null;
    const changed = (planned ?? standing).changes.map(([path]) => path);
    return [...changed, ...(planned?.clashes ?? []).map(({ path }) => path), ...standing.tooLarge].map(fromRaw).sort();
  });
}

function withWork<Result>(site: Site, worktree: Worktree, use: (work: Work) => Promise<Result>): Promise<Result> {
  return inTurn(site.places, worktree.project, async () => {
    const work = new Work(site, worktree);
    await work.finish();
    return use(work);
  });
}

async function plan(work: Work, known?: Standing): Promise<Plan> {
  const { checkout } = work.worktree;
  if (!existsSync(checkout))
    throw new Refusal("missing", `The checkout ${checkout} is gone, so nothing can be merged.`);
  const standing = known ?? (await work.look());
  const unresolved = standing.base.marked.filter((path) => isUnresolved(work, standing.base.marked, path));
  const resolved = standing.changes.filter(([path]) => !unresolved.includes(path));
  // To bring a change in is to take its opposite back.
  const opposites = resolved.map((change) => historyOf(work, opposite(checkout, change)));
  const taken = await planTakingBack(work.archive, opposites);
  const [set] = await changeSetsOf(work.archive, taken);
  const clashes = [
    ...unresolved.map((path) => ({ path, why: "it still has conflict markers" })),
    ...taken.left.map(({ file, why }) => ({ path: file.path, why: why === CLASH ? clashIn(file) : why })),
  ];
  return { standing, changes: set?.changes ?? [], clashes };
}

/** The modes are those of the checkout's file unless the work changed them: two checkouts can differ by a umask. */
function opposite(checkout: string, [path, before, after]: Change): Change {
  const now = currentAt(checkout, path)?.version;
  const mode = modeOf(before ?? after ?? "");
  const asThere = (version: Version): Version =>
    version && now && modeOf(version) === mode && ![mode, modeOf(now)].includes(LINK)
      ? `${modeOf(now)} ${oidOf(version)}`
      : version;
  return [path, asThere(after), asThere(before)];
}

function historyOf({ worktree: { checkout: root }, store }: Work, [path, before, after]: Change): FileHistory {
  const place = join(root, fromRaw(path));
  return { workspace: root, store: store.name, root, path, place, steps: [{ before, after }], since: 0 };
}

function clashIn({ root, path, steps: [step] }: FileHistory): string {
  if (step?.before === null) return "the worktree deleted it, and the checkout changed it";
  if (step?.after === null) return "both made a file of this name";
  return currentAt(root, path)?.version
    ? "both changed it in the same place"
    : "the checkout deleted it, and the worktree changed it";
}

function isUnresolved({ worktree }: Work, marked: RawPath[], path: RawPath): boolean {
  return marked.includes(path) && hasMarkers(currentAt(worktree.root, path)?.bytes);
}

async function describe(work: Work, { standing, changes, clashes }: Plan): Promise<Merge> {
  const files = clashes.length > 0 ? [] : changes.map((change) => historyOf(work, change));
  return {
    changes: await diffsOf(work.archive, files, work.worktree.checkout),
    conflicts: obstaclesOf(clashes),
    leftOut: standing.tooLarge.map((path) => ({ path: fromRaw(path), why: "it is too large, or cannot be read" })),
    signature: JSON.stringify([changes, clashes]),
  };
}

function obstaclesOf(files: Pick<Failure, "path" | "why">[]): Obstacle[] {
  return files.map(({ path, why }) => ({ path: fromRaw(path), why }));
}
