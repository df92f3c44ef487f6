import { parentsOf, statsIn } from "../../snapshots/files.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import type { Base } from "./bases.ts";
import { pace, versionAt } from "./disk.ts";
import type { Git } from "./git.ts";
import { isAlike, type Merger } from "./merge.ts";
import type { Parcel } from "./parcel.ts";
import { difference, type Files, type Index, isSubmodule, overlaid, readTree, type Status } from "./status.ts";
import type { Target } from "./target.ts";

/** A file that git finds unchanged has its version in the index. Any other has that of its exact bytes and mode. */
export interface State {
  index: Files;
  files: Files;
}

export interface Outcome {
  ours: State;
  theirs: State;
  result: State;
  /** The target's files whose version is that of their exact bytes. */
  exact: Set<RawPath>;
}

interface Meeting {
  git: Git;
  merger: Merger;
  target: Target;
  status: Status;
  index: Index;
  parcel: Parcel;
  /** Where the branch will stand. */
  commit: string | null;
}

/** What the index and the files are to be. What clashes is left in the merger. */
export async function workOut(meeting: Meeting): Promise<Outcome> {
  const { git, merger, target, status, parcel, commit } = meeting;
  const trees = new Map<string | null, Promise<Files>>();
  if (status.staged.length + status.announced.length === 0)
    trees.set(target.commit, Promise.resolve(meeting.index.entries));
  const treeOf = (name: string | null): Promise<Files> => {
    const tree = trees.get(name) ?? readTree(git, name);
    trees.set(name, tree);
    return tree;
  };
  const { base: left } = target;
  const arriving = await treeOf(parcel.commit);
  // A commit that left long ago may have been pruned since. Less is then known to be left behind, never more.
  const leftTree = left ? await treeOf(left.commit).catch(() => new Map()) : new Map();
  let theirs = await stateOf(arriving, parcel);
  let base = await stateOf(leftTree, left ?? { staged: [], changed: [] });
  const { ours, exact } = await standing(meeting, [theirs.files, base.files, await treeOf(commit)]);
  const sent = theirs;

  const isSameBranch = left !== null && (!parcel.isRepository || target.branch === parcel.branch);
  if (!isSameBranch && commit !== parcel.commit) {
    const later = await treeOf(commit);
    theirs = {
      index: await merger.merge("index", arriving, later, theirs.index),
      files: await merger.merge("files", await filesOf(arriving), await filesOf(later), theirs.files),
    };
  }
  if (!left || (!isSameBranch && target.commit !== left.commit)) base = await switching(meeting, base, ours, exact);
  else if (target.commit !== left.commit && parcel.isRepository) {
    // What both sides have pulled since is no edit of either.
    const pulled = await difference(leftTree, await treeOf(commit === parcel.commit ? target.commit : parcel.commit));
    const isAsLeft = (path: RawPath): boolean =>
      commit === parcel.commit && ours.files.get(path) === base.files.get(path);
    const edited = [...pulled].filter(([path]) => !isAsLeft(path));
    base = { index: await overlaid(base.index, pulled), files: await filesOf(await overlaid(base.files, edited)) };
  }

  const withheld = new Set(parcel.withheld);
  for (const [path, version] of await difference(base.files, theirs.files))
    if (version === null && [path, ...parentsOf(path)].some((each) => withheld.has(each))) base.files.delete(path);
  // Staging what was left behind adds nothing that did not travel.
  for (const [path] of await difference(base.index, theirs.index))
    if (left && isAlike(ours.index.get(path), base.files.get(path)))
      setIn(base.index, path, ours.index.get(path) ?? null);

  const index = parcel.isRepository ? await merger.merge("index", base.index, ours.index, theirs.index) : ours.index;
  const files = await merger.merge("files", base.files, ours.files, theirs.files);
  return { ours, theirs: sent, result: { index, files }, exact };
}

async function stateOf(tree: Files, { staged, changed }: Pick<Base, "staged" | "changed">): Promise<State> {
  const index = await overlaid(tree, staged);
  return { index, files: await overlaid(await filesOf(index), changed) };
}

async function filesOf(index: Files): Promise<Files> {
  const submodules: [RawPath, null][] = [];
  for (const [path, version] of index) if (isSubmodule(version)) submodules.push([path, null]);
  return overlaid(index, submodules);
}

function setIn(files: Files, path: RawPath, version: Version): void {
  if (version === null) files.delete(path);
  else files.set(path, version);
}

/** The target as it stands, wherever one of these sets has a file: also with what git ignores or overlooks there. */
async function standing(
  { target, status, index: { entries, overlooked } }: Meeting,
  sets: Files[],
): Promise<Pick<Outcome, "ours" | "exact">> {
  const { root, config } = target;
  const index = await overlaid(
    entries,
    status.announced.map((path) => [path, null]),
  );
  const files = await filesOf(index);
  const exact = new Set([...status.changed, ...status.deleted]);
  for (const path of overlooked) {
    await pace();
    if (statsIn(root, path) && !isAlike(await versionAt(root, path), files.get(path))) exact.add(path);
  }
  // Where case does not count, a file that was only renamed would be found under its new name too.
  const foldsCase = config.get("core.ignorecase") === "true" || process.platform === "darwin";
  const spelled = foldsCase ? new Set([...files.keys(), ...status.untracked]) : new Set<RawPath>();
  const folded = new Set([...spelled].map((path) => path.toLowerCase()));
  for (const set of target.isNew ? [] : sets) {
    await pace();
    for (const path of set.keys())
      if (!files.has(path) && (spelled.has(path) || !folded.has(path.toLowerCase()))) exact.add(path);
  }
  for (const path of exact) setIn(files, path, await versionAt(root, path));
  return { ours: { index, files }, exact };
}

/**
 * The base for a target that changes to another line of commits. What it has committed is safe and gives way, as does
 * what was left behind. Its other changes to tracked files belong to that line, so they clash.
 */
async function switching({ merger, status }: Meeting, left: State, ours: State, exact: Set<RawPath>): Promise<State> {
  const files = new Map(ours.files);
  const changed = new Set([...status.changed, ...status.deleted]);
  for (const [path, version] of status.staged)
    if (!isAlike(version, left.index.get(path)) && !isAlike(version, left.files.get(path))) merger.clashes.add(path);
  for (const path of exact) {
    await pace();
    if (isAlike(ours.files.get(path), left.files.get(path))) continue;
    if (changed.has(path)) merger.clashes.add(path);
    else if (ours.index.has(path)) setIn(files, path, ours.index.get(path) ?? null);
    else if (ours.files.has(path)) setIn(files, path, left.files.get(path) ?? null);
  }
  return { index: new Map(ours.index), files };
}
