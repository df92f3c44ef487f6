import { existsSync, linkSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../protocol/id.ts";
import type { SnapshotStore } from "./store.ts";

/** One scanner's copy of a store's git index. While it is borrowed, the store is not swept. */
export class BorrowedIndex {
  readonly path: string;
  readonly #store: SnapshotStore;
  /** The inode of the index that this gave back last. */
  #givenBack: number | undefined;
  #leave: (() => void) | null = null;

  constructor(store: SnapshotStore) {
    this.#store = store;
    this.path = join(store.folder, `index.${process.pid}.${newId()}`);
  }

  get #shared(): string {
    return join(this.#store.folder, "index");
  }

  /** Resolves with whether the index is as this scanner last had it. */
  async borrow(): Promise<boolean> {
    if (this.#leave) return true;
    this.#leave = await this.#store.enter();
    // git replaces an index and never writes into one, so a link is as good as a copy.
    if (existsSync(this.#shared)) linkSync(this.#shared, this.path);
    const taken = statSync(this.path, { throwIfNoEntry: false })?.ino;
    return taken !== undefined && taken === this.#givenBack;
  }

  /** Only an index that holds a whole snapshot is worth keeping for whichever conversation comes next. */
  giveBack(isWhole: boolean): void {
    if (!this.#leave) return;
    try {
      this.#givenBack = isWhole ? statSync(this.path).ino : undefined;
      if (isWhole) renameSync(this.path, this.#shared);
    } finally {
      for (const suffix of ["", ".lock", ".exclude"]) rmSync(this.path + suffix, { force: true });
      this.#leave();
      this.#leave = null;
    }
  }
}
