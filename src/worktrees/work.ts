import { existsSync, rmSync } from "node:fs";
import { readBytes } from "../config/read.ts";
import type { Site } from "../config/site.ts";
import { keptFile, UNFINISHED_MERGE, type Worktree } from "../config/worktree.ts";
import { replaceFile } from "../config/write.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import { applyChanges, type Failure } from "../snapshots/apply.ts";
import { fromRaw } from "../snapshots/files.ts";
import { type Archive, storeOf } from "../snapshots/history.ts";
import { Scanner, type Snapshot } from "../snapshots/scanner.ts";
import type { SnapshotStore } from "../snapshots/store.ts";
import { type Change, Ledger, type RawPath } from "../store/ledger.ts";
import { requireGit } from "./git.ts";
import { inTurn } from "./lock.ts";

/** What a worktree's work is measured from: a snapshot of it, and the work that was unmerged by then. */
export interface Base {
  tree: string;
  modes: [RawPath, string][];
  /** The size and time of each file that is too large for a snapshot. */
  large: [RawPath, string][];
  unmerged: Change[];
  /** The files that were given conflict markers. */
  marked: RawPath[];
}

/** A worktree as it stands. */
export interface Standing {
  /** The unmerged work, committed or not. */
  changes: Change[];
  /** Files that have changed and are too large to be merged. */
  tooLarge: RawPath[];
  /** A base from which the same work is measured. */
  base: Base;
}

/** Changes to the files below `root`, with the base that held before them and the one that holds after. */
interface Step {
  root: string;
  changes: Change[];
  last: Base;
  next: Base;
}

const BASE = "base.json";

/**
 * The work in a worktree. It is found by comparing snapshots, and so is the same whatever was committed, and whatever
 * confined work did to the worktree's git folder. Use it only `inTurn`.
 */
export class Work {
  readonly worktree: Worktree;
  readonly archive: Archive;
  /** The worktree's own, since the base must outlast every sweep. */
  readonly store: SnapshotStore;

  constructor(site: Site, worktree: Worktree) {
    this.worktree = worktree;
    this.archive = {
      ledger: new Ledger(() => worktree.home),
      places: site.places,
      programs: site.programs,
      git: requireGit(site, worktree.project),
    };
    this.store = storeOf(this.archive, keptFile(worktree, "store"));
  }

  /** With no base yet, the worktree as it stands is the base. */
  async look(): Promise<Standing> {
    const { root, branch } = this.worktree;
    if (!existsSync(root)) {
      throw new Refusal(
        "missing",
        `The worktree ${root} is gone. What was committed there is on the branch ${branch}.`,
      );
    }
    const scanner = new Scanner(this.store, root, this.archive.places, new AbortController().signal);
    try {
      const now = await scanner.take().catch((error) => {
        throw isRefusal(error) ? new Refusal(error.kind, `The worktree cannot be read: ${error.message}.`) : error;
      });
      const current = await baseOf(now);
      const old = this.#read<Base>(BASE) ?? current;
      const since = await scanner.changesBetween({ tree: Promise.resolve(old.tree), modes: new Map(old.modes) }, now);
      const unmerged = followedBy(old.unmerged, since);
      const known = new Map(old.large);
      return {
        // A file that has outgrown the snapshots has not been deleted.
        changes: unmerged.filter(([path]) => !now.skipped.has(path)),
        tooLarge: current.large.flatMap(([path, stamp]) => (known.get(path) === stamp ? [] : [path])),
        base: { ...current, large: old.large, unmerged, marked: old.marked },
      };
    } finally {
      scanner.close();
    }
  }

  setBase(base: Base): void {
    replaceFile(keptFile(this.worktree, BASE), JSON.stringify(base));
  }

  /** Once this has begun it happens: if the process is killed, `finish` does the rest. */
  async carryOut(step: Step): Promise<Failure[]> {
    replaceFile(keptFile(this.worktree, UNFINISHED_MERGE), JSON.stringify(step));
    return (await this.finish())?.failures ?? [];
  }

  /** Can be repeated. A file that cannot be written stays unmerged. `null` if nothing was left to do. */
  async finish(): Promise<(Step & { failures: Failure[] }) | null> {
    const step = this.#read<Step>(UNFINISHED_MERGE);
    if (!step) return null;
    const { root, changes, last, next } = step;
    const failures = await applyChanges(this.archive, { workspace: root, store: this.store.name, changes }, 0);
    const failed = new Set(failures.map(({ path }) => path));
    const unmerged = [
      ...next.unmerged.filter(([path]) => !failed.has(path)),
      ...last.unmerged.filter(([path]) => failed.has(path)),
    ];
    this.setBase({ ...next, unmerged });
    rmSync(keptFile(this.worktree, UNFINISHED_MERGE));
    return { ...step, failures };
  }

  #read<Value>(name: string): Value | null {
    const file = keptFile(this.worktree, name);
    return existsSync(file) ? JSON.parse(readBytes(file).toString()) : null;
  }
}

/** Does something whose new files are no work, and names those. Its changes to other files count as work. */
export async function apartFromWork<Result>(
  site: Site,
  worktree: Worktree,
  act: () => Promise<Result>,
): Promise<{ result: Result; made: string[] }> {
  const work = new Work(site, worktree);
  const before = await inTurn(site.places, worktree.project, () => work.look());
  const known = new Set(before.base.unmerged.map(([path]) => path));
  const isMade = ([path, old]: Change): boolean => old === null && !known.has(path);
  const result = await act();
  return inTurn(site.places, worktree.project, async () => {
    const { base } = await work.look();
    work.setBase({ ...base, unmerged: base.unmerged.filter((change) => !isMade(change)) });
    return { result, made: base.unmerged.filter(isMade).map(([path]) => fromRaw(path)) };
  });
}

async function baseOf({ tree, modes, skipped }: Snapshot): Promise<Base> {
  const large = [...skipped].map(([path, { size, mtimeMs }]): [RawPath, string] => [path, `${size} ${mtimeMs}`]);
  return { tree: await tree, modes: [...modes], large, unmerged: [], marked: [] };
}

function followedBy(first: Change[], second: Change[]): Change[] {
  const joined = new Map(first.map((change) => [change[0], change]));
  for (const change of second) {
    const [path, before] = joined.get(change[0]) ?? change;
    joined.set(path, [path, before, change[2]]);
  }
  return [...joined.values()].filter(([, before, after]) => before !== after).sort(([a], [b]) => (a < b ? -1 : 1));
}
