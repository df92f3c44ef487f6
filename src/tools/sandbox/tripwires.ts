import { readlinkSync, renameSync, symlinkSync, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { foldersDown } from "../../config/repository.ts";
import { freePath } from "../../store/disk.ts";
import { areaOf, entryAt, type Policy } from "./area.ts";
import { isPlainRepository } from "./runs-later.ts";

/**
 * A mount can guard only what exists, and cannot guard a link. The guarded paths that are missing or links are
 * watched instead, and what confined work puts there is moved aside.
 */
export class Tripwires {
  readonly #policy: Policy;
  /** Each path, with where it led, or `null` if nothing was there. */
  readonly #wires = new Map<string, string | null>();
  readonly #missingRepository: string | null;

  constructor(policy: Policy) {
    this.#policy = policy;
    for (const { path } of policy.areas.filter(({ guards }) => guards)) {
      const link = this.#firstLink(path);
      if (link) this.#wires.set(link, readlinkSync(link));
      else if (!entryAt(path)) this.#wires.set(path, null);
    }
    const dotGit = join(policy.workspace, ".git");
    this.#missingRepository = entryAt(dotGit) || areaOf(policy.areas, dotGit).access !== "write" ? null : dotGit;
  }

  /** Returns what was done, in sentences. */
  sweep(): string[] {
    const told: string[] = [];
    for (const [path, target] of this.#wires) {
      const isAsItWas =
        target === null ? !entryAt(path) : entryAt(path)?.isSymbolicLink() && readlinkSync(path) === target;
      if (isAsItWas) continue;
      // Through a link, the host would rename a file that is not the sandbox's.
      told.push(moveAside(this.#firstLink(path) ?? path, target));
    }
    const made = this.#missingRepository;
    if (made && entryAt(made) && !isPlainRepository(made)) told.push(moveAside(made, null));
    return told;
  }

  /**
   * Moves aside at once a `commondir` that appears, also while the sandbox seems idle. It would have git take its config
   * from elsewhere, and no user makes one. Returns what ends the watch.
   */
  watchGit(tell: (text: string) => void): () => void {
    const missing = [...this.#wires].filter(([path, target]) => target === null && basename(path) === "commondir");
    const watchers = missing.flatMap(([path]) => {
      const look = (): unknown => entryAt(path) && tell(moveAside(this.#firstLink(path) ?? path, null));
      try {
        return watch(dirname(path), { persistent: false }, look).on("error", () => {});
      } catch {
        // With the system's watches used up, the sweeps remain.
        return [];
      }
    });
    return () => {
      for (const watcher of watchers) watcher.close();
    };
  }

  #firstLink(path: string): string | undefined {
    const isChangeable = (each: string): boolean => areaOf(this.#policy.areas, dirname(each)).access === "write";
    return foldersDown("/", path).find((each) => isChangeable(each) && entryAt(each)?.isSymbolicLink());
  }
}

function moveAside(path: string, target: string | null): string {
  const aside = freePath("/", (count) => `${path}.blocked${count || ""}`);
  const cause = `${path} changed while the sandbox was at work, and programs outside would run what it says.`;
  try {
    if (entryAt(path)) renameSync(path, aside);
    if (target !== null) symlinkSync(target, path);
    return `${cause} ${entryAt(aside) ? `It was moved to ${aside}.` : "It was put back."}`;
  } catch {
    return `${cause} It could not be moved aside: check it before you use git or an editor there.`;
  }
}
