import { accessSync, constants, existsSync, type Stats, statfsSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, relative } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Places } from "../config/places.ts";
import { counted } from "../protocol/amounts.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { Change, RawPath } from "../store/ledger.ts";
import { inMegabytes } from "../tools/text.ts";
import { BorrowedIndex } from "./borrowed-index.ts";
import { LINK, modeFrom, parentsOf, pathIn, statsIn, toRaw } from "./files.ts";
import { snapshotLimits } from "./limits.ts";
import type { GitCall, SnapshotStore } from "./store.ts";
import { Untracked } from "./untracked.ts";
import { headOf, outerExcludes, type UserRepository, userRepository } from "./user-repository.ts";

export interface Snapshot {
  /** When it was begun. */
  at: number;
  /** Only a span that begins here needs it, so one that ends here does not wait. */
  tree: Promise<string>;
  /** The modes that git has no way to keep. */
  modes: ReadonlyMap<RawPath, string>;
  /** A folder ends in a slash, and stands for all in it. */
  ignored: RawPath[];
  /** Files that are too large, or cannot be read. */
  skipped: ReadonlyMap<RawPath, Stats>;
  head: string;
}

/** An entry of the index that is no file of the workspace: the odd modes, as JSON. */
const MODES = ".segue-modes";
const GITS_MODES = ["100644", "100755", LINK];
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/** git compares whole seconds, so it can miss a second change that comes within one of the first. */
const RECENT_MS = 2000;
/** With more new files than this, they go straight into one pack. */
const MANY = 200;
const LONGEST_LISTING = 32 * 1024 * 1024;
/** A scan runs several gits at once, so with few cores their threads only get in each other's way. */
const THREADS = ["-c", `core.preloadIndex=${availableParallelism() > 3}`];

/** Takes snapshots of one workspace. */
export class Scanner {
  readonly store: SnapshotStore;
  readonly root: string;
  /** The bytes that snapshots have added to the store. */
  added = 0;
  readonly #places: Places;
  readonly #index: BorrowedIndex;
  readonly #call: GitCall & { index: string };
  readonly #forced = new Set<RawPath>();
  #recent = new Map<RawPath, number>();
  #modes: ReadonlyMap<RawPath, string> = new Map();
  #tree: Promise<string> | null = null;
  #ignored: RawPath[] | null = null;
  #userIndex: number | undefined;
  #repository: UserRepository | null = null;

  constructor(store: SnapshotStore, root: string, places: Places, signal: AbortSignal) {
    this.store = store;
    this.root = root;
    this.#places = places;
    this.#index = new BorrowedIndex(store);
    this.#call = { workTree: root, index: this.#index.path, most: LONGEST_LISTING, signal };
  }

  /** What the latest snapshot left out, if there has been one. */
  get ignored(): RawPath[] | null {
    return this.#ignored;
  }

  /** Has the next snapshots hold this path although it is ignored. */
  force(path: RawPath): void {
    this.#forced.add(path);
  }

  /** Goes on from a snapshot that another host took. */
  async resume(tree: string): Promise<Pick<Snapshot, "tree" | "modes">> {
    await this.#open();
    await this.store.git(["read-tree", tree], this.#call);
    await this.#readModes();
    return { tree: Promise.resolve(tree), modes: this.#modes };
  }

  async take(): Promise<Snapshot> {
    await this.#open();
    await this.#treeWritten();
    // A file that changes while git reads it fails the first try.
    return this.#scan().catch((error) => (isRefusal(error, "storage") ? this.#scan() : Promise.reject(error)));
  }

  /** A snapshot as of now, for a workspace that has not changed since this one. */
  renew(snapshot: Snapshot): Snapshot {
    return { ...snapshot, at: Date.now(), head: headOf(this.#repository) };
  }

  /** `after` must be the latest snapshot. */
  async changesBetween(before: Pick<Snapshot, "tree" | "modes">, after: Snapshot): Promise<Change[]> {
    if (before.tree === after.tree) return [];
    const fields = await this.store.list(
      ["diff-index", "--cached", "-z", "--no-renames", await before.tree],
      this.#call,
    );
    const changes = new Map<RawPath, Change>();
    const version = ({ modes }: typeof before, path: RawPath, mode = "", oid = ""): string | null =>
      mode === "000000" ? null : `${modes.get(path) ?? mode} ${oid}`;
    for (let at = 0; at < fields.length; at += 2) {
      const [path = "", [oldMode, newMode, oldOid, newOid] = []] = [fields[at + 1], fields[at]?.slice(1).split(" ")];
      changes.set(path, [path, version(before, path, oldMode, oldOid), version(after, path, newMode, newOid)]);
    }
    if (!changes.delete(MODES)) return [...changes.values()];
    const odd = new Set([...before.modes.keys(), ...after.modes.keys()]);
    const moded = new Set(
      [...odd].filter((path) => !changes.has(path) && before.modes.get(path) !== after.modes.get(path)),
    );
    for (const line of moded.size > 0 ? await this.store.list(["ls-files", "--stage", "-z"], this.#call) : []) {
      const [path, [mode, oid]] = [line.slice(line.indexOf("\t") + 1), line.split(" ", 2)];
      if (moded.has(path)) changes.set(path, [path, version(before, path, mode, oid), version(after, path, mode, oid)]);
    }
    return [...changes.values()];
  }

  /** Gives the index back, for whichever conversation comes next, and lets the store be swept. */
  async close(): Promise<void> {
    await this.#treeWritten();
    this.#index.giveBack(this.#tree !== null);
  }

  async #open(): Promise<void> {
    if (await this.#index.borrow()) return;
    this.#userIndex = undefined;
    await this.#readModes();
  }

  #writeTree(): Promise<string> {
    const tree = this.store.git(["write-tree", "--missing-ok"], this.#call).then((name) => `${name}`.trim());
    tree.catch(() => {
      this.#tree = null;
    });
    return tree;
  }

  /** Until then, git holds the index's lock. */
  async #treeWritten(): Promise<void> {
    await this.#tree?.catch(() => {});
  }

  async #readModes(): Promise<void> {
    const saved =
      existsSync(this.#call.index) &&
      (await this.store.git(["cat-file", "blob", `:${MODES}`], this.#call).catch(() => false));
    this.#modes = new Map(saved ? JSON.parse(`${saved}`) : []);
    this.#tree = null;
  }

  async #scan(): Promise<Snapshot> {
    const { store, root } = this;
    const call = this.#call;
    const at = Date.now();
    this.#repository = userRepository(root);
    const head = headOf(this.#repository);
    writeFileSync(`${call.index}.exclude`, outerExcludes(root, this.#repository, this.#places));
    const untracked = new Untracked(store, call, this.#excludes, this.#ignored);
    let [fresh, dirty] = await Promise.all([
      untracked.fresh(),
      store.list([...THREADS, "diff-files", "-z", "--name-status"], call),
      this.#forceTracked(),
    ]);
    if (dirty.some((path, field) => field % 2 === 1 && statsIn(root, path)?.isDirectory())) {
      untracked.lookEverywhere();
      fresh = await untracked.fresh();
    }

    // git lists a nested repository as a folder, and looks into it only once the index has an entry there.
    const gone = new Set<RawPath>();
    for (
      let nested = fresh.filter(isFolder);
      nested.length > 0;
      nested = fresh.filter((path) => isFolder(path) && !gone.has(path + MODES))
    ) {
      for (const folder of nested) gone.add(folder + MODES);
      await this.#update(
        ["--replace", "--index-info"],
        nested.map((folder) => `100644 ${EMPTY_BLOB}\t${folder}${MODES}`),
      );
      untracked.lookEverywhere();
      fresh = await untracked.fresh();
    }
    if (fresh.length > snapshotLimits.files)
      throw new Refusal("tooLarge", `the workspace has over ${counted(snapshotLimits.files, "file")}`);

    const indexed = new Set<RawPath>();
    for (let field = 0; field < dirty.length; field += 2)
      (dirty[field] === "D" ? gone : indexed).add(dirty[field + 1] ?? "");
    gone.delete(MODES);
    const { kept, skipped } = await this.#sort(
      [...fresh.filter((path) => !isFolder(path)), ...this.#forced],
      indexed,
      gone,
      at,
    );
    await this.#record(kept, gone);
    this.#ignored = (await untracked.ignored(fresh)).filter((path) => !kept.has(path));
    this.#tree ??= this.#writeTree();
    return {
      at,
      tree: this.#tree,
      modes: this.#modes,
      ignored: this.#ignored,
      skipped,
      head,
    };
  }

  /** Parts the paths that may have changed into those to keep and those to skip. What must leave the index joins `gone`. */
  async #sort(
    fresh: RawPath[],
    indexed: Set<RawPath>,
    gone: Set<RawPath>,
    now: number,
  ): Promise<{ kept: Map<RawPath, Stats>; skipped: Map<RawPath, Stats> }> {
    const [kept, skipped] = [new Map<RawPath, Stats>(), new Map<RawPath, Stats>()];
    const recent = new Map<RawPath, number>();
    const watched = [...this.#recent.keys()].filter((path) => !gone.has(path));
    for (const [count, path] of [...new Set([...fresh, ...indexed, ...watched])].entries()) {
      // A reply may be streaming.
      if (count % 500 === 499) await breathe();
      const stats = path === MODES ? undefined : statsIn(this.root, path);
      const seenAt = this.#recent.get(path);
      if (stats && stats.ctimeMs > now - RECENT_MS) recent.set(path, stats.ctimeMs);
      if (seenAt !== undefined && stats?.ctimeMs === seenAt && !indexed.has(path)) continue;
      const isKept =
        stats &&
        (stats.isSymbolicLink() ||
          (stats.isFile() && stats.size <= snapshotLimits.file && this.#isReadable(path, stats)));
      if (isKept) kept.set(path, stats);
      else if (stats?.isFile()) skipped.set(path, stats);
      if (!isKept) recent.delete(path);
      // A change that git has not noticed is read only once the old entry is gone.
      if (indexed.has(path) ? !isKept : seenAt !== undefined) gone.add(path);
    }
    const bytes = [...kept.values()].reduce((sum, { size }) => sum + size, 0);
    if (bytes > snapshotLimits.added)
      throw new Refusal("tooLarge", `the workspace holds over ${inMegabytes(snapshotLimits.added)} of new content`);
    const { bavail, bsize, blocks } = statfsSync(this.store.folder);
    if (bytes > 0 && blocks > 0 && bavail * bsize - bytes < snapshotLimits.free)
      throw new Refusal("unavailable", "the disk is nearly full");
    this.added += bytes;
    this.#recent = recent;
    return { kept, skipped };
  }

  async #record(kept: Map<RawPath, Stats>, gone: Set<RawPath>): Promise<void> {
    const modes = new Map(this.#modes);
    for (const path of gone) modes.delete(path);
    for (const [path, stats] of kept) {
      if (GITS_MODES.includes(modeFrom(stats))) modes.delete(path);
      else modes.set(path, modeFrom(stats));
    }
    const isSame =
      modes.size === this.#modes.size && [...modes].every(([path, mode]) => this.#modes.get(path) === mode);
    const listed = isSame ? [] : [`100644 ${await this.store.put(JSON.stringify([...modes].sort()))}\t${MODES}`];
    await this.#update(["--index-info"], [...[...gone].map((path) => `0 ${EMPTY_BLOB}\t${path}`), ...listed]);
    this.#modes = modes;
    const packed = kept.size > MANY && (await this.#packsInBulk()) ? ["-c", "core.bigFileThreshold=1"] : [];
    await this.#update(["--add", "--remove", "--replace", "--stdin"], [...kept.keys()], packed);
    for (const path of kept.keys()) this.#forced.delete(path);
  }

  async #update(how: string[], lines: string[], config: string[] = []): Promise<void> {
    if (lines.length === 0) return;
    this.#tree = null;
    await this.store.git([...config, "update-index", "-z", ...how], {
      ...this.#call,
      input: Buffer.from(`${lines.join("\0")}\0`, "latin1"),
    });
  }

  /** A file that the user's repository tracks is covered, even if a pattern would ignore it. */
  async #forceTracked(): Promise<void> {
    if (!this.#repository) return;
    const index = join(this.#repository.gitFolder, "index");
    const stats = statSync(index, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.mtimeMs === this.#userIndex) return;
    this.#userIndex = stats.mtimeMs;
    const below = toRaw(relative(this.#repository.root, this.root));
    const prefix = below && `${below}/`;
    const call = { ...this.#call, index, workTree: this.#repository.root };
    const tracked = await this.store
      .list(["ls-files", "-z", "--cached", "--ignored", ...this.#excludes], call)
      .catch(() => []);
    const isBelowFolders = (path: RawPath): boolean =>
      parentsOf(path).every((parent) => statsIn(this.root, parent)?.isDirectory());
    for (const path of tracked)
      if (path.startsWith(prefix) && isBelowFolders(path.slice(prefix.length))) this.force(path.slice(prefix.length));
  }

  get #excludes(): string[] {
    return ["--exclude-per-directory=.gitignore", `--exclude-from=${this.#call.index}.exclude`];
  }

  #isReadable(path: RawPath, { uid, mode }: Stats): boolean {
    try {
      if (uid !== process.geteuid?.() || (mode & 0o400) === 0) accessSync(pathIn(this.root, path), constants.R_OK);
      return true;
    } catch {
      return false;
    }
  }

  /** An older git would make a pack of each file. */
  async #packsInBulk(): Promise<boolean> {
    const [, major = 0, minor = 0] = (/(\d+)\.(\d+)/.exec(`${await this.store.git(["version"])}`) ?? []).map(Number);
    return major > 2 || minor >= 37;
  }
}

const isFolder = (path: RawPath): boolean => path.endsWith("/");
