import { type FSWatcher, readdirSync, statfsSync, watch } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";
import type { RawPath } from "../store/ledger.ts";
import { pathIn } from "./files.ts";

/** Each folder takes one of the user's watches, of which older kernels give 8,192. */
const MOST_FOLDERS = 4000;
/** ext4, btrfs, XFS, ZFS, F2FS, tmpfs and overlayfs. A shared or remote disk can change without a word to this kernel. */
const LOCAL_DISKS = [0xef53, 0x9123683e, 0x58465342, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

/** Knows, without a walk, that nothing in a workspace has been touched. In doubt it says that something has. */
export class Stillness {
  #watchers: FSWatcher[] = [];
  #holds = false;

  /** Changes below the ignored folders do not count. */
  static async watch(root: string, ignored: RawPath[]): Promise<Stillness> {
    const stillness = new Stillness();
    try {
      stillness.#holds = process.platform === "linux" && LOCAL_DISKS.includes(statfsSync(root).type);
      await stillness.#watch(root, new Set(ignored));
    } catch {
      stillness.end();
    }
    return stillness;
  }

  get holds(): boolean {
    return this.#holds;
  }

  end(): void {
    this.#holds = false;
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  async #watch(root: string, ignored: Set<RawPath>): Promise<void> {
    const folders: RawPath[] = [""];
    const end = (): void => this.end();
    for (const [count, folder] of folders.entries()) {
      // A reply may be streaming.
      if (count % 50 === 49) await breathe();
      if (folders.length > MOST_FOLDERS) end();
      if (!this.#holds) return;
      const path = pathIn(root, folder);
      this.#watchers.push(watch(path, { persistent: false }, end).on("error", end));
      for (const entry of readdirSync(path, { withFileTypes: true, encoding: "latin1" })) {
        const below = `${folder}${entry.name}/`;
        if (entry.isDirectory() && entry.name !== ".git" && !ignored.has(below)) folders.push(below);
      }
    }
  }
}
