import type { RawPath } from "../store/ledger.ts";
import { fromRaw, parentsOf, toRaw } from "./files.ts";
import type { GitCall, SnapshotStore } from "./store.ts";

/** With more paths than this, git is quicker to walk all of the workspace than to look for them. */
const MOST_NAMED = 100;
/** With a path at the top among them, git has no common folder to begin in, where it can lose an ignored one. */
const AT_THE_TOP = ".git";
const OTHERS = ["--literal-pathspecs", "ls-files", "-z", "--others"];

const canBeNamed = (paths: RawPath[]): boolean =>
  paths.length <= MOST_NAMED && paths.every((path) => toRaw(fromRaw(path)) === path);

/** Lists what an index lacks. One walk finds it all, and telling the new from the ignored looks only there. */
export class Untracked {
  readonly #store: SnapshotStore;
  readonly #call: GitCall;
  readonly #excludes: string[];
  /** A folder stands for all in it. `null` once that cannot be relied on. */
  #found: Promise<RawPath[]> | null;
  readonly #wasLittle: boolean;

  /** `ignoredBefore` is from the last snapshot, if there was one. */
  constructor(store: SnapshotStore, call: GitCall, excludes: string[], ignoredBefore: RawPath[] | null) {
    this.#store = store;
    this.#call = call;
    this.#excludes = excludes;
    this.#wasLittle = ignoredBefore !== null && canBeNamed(ignoredBefore);
    this.#found = store.list([...OTHERS, "--directory", "--no-empty-directory"], call);
  }

  /** What is not ignored. */
  async fresh(): Promise<RawPath[]> {
    if (this.#wasLittle) return this.#list([], await this.#found);
    return (await Promise.all([this.#list([], null), this.#found]))[0];
  }

  /** The rest. Call it once the fresh files are in the index: a folder with none there is listed whole or not at all. */
  async ignored(fresh: RawPath[]): Promise<RawPath[]> {
    const found = await this.#found;
    const [all, isFresh] = [new Set(found), new Set(fresh)];
    if (found && !fresh.some((path) => parentsOf(path).some((parent) => all.has(`${parent}/`))))
      return found.filter((path) => !isFresh.has(path));
    return this.#list(["--ignored", "--directory"], found);
  }

  /** The one walk passes over a folder that has taken the place of a file in the index. */
  lookEverywhere(): void {
    this.#found = null;
  }

  async #list(which: string[], among: RawPath[] | null): Promise<RawPath[]> {
    if (among?.length === 0) return [];
    const where = among && canBeNamed(among) ? ["--", AT_THE_TOP, ...among.map(fromRaw)] : [];
    return this.#store.list([...OTHERS, ...this.#excludes, ...which, ...where], this.#call);
  }
}
