import { basename, dirname, join, resolve } from "node:path";
import { canonical } from "../../config/paths.ts";
import { type Area, areaOf, entryAt, type Policy } from "./area.ts";
import { textOf } from "./runs-later.ts";

/** Tells the worktrees that confined work has added, and may go on using, from the user's, which stay guarded. */
export class Worktrees {
  /** The git folders of the user's. */
  readonly #guarded: Set<string>;

  constructor(first: Policy) {
    this.#guarded = new Set(first.areas.filter(isOfWorktree).map(({ path }) => path));
  }

  /** The policy without the guards on new worktrees whose files confined work can write to anyway. */
  release(policy: Policy, hostPath: (path: string) => string): Policy {
    const isWritable = ({ path }: Area): boolean => {
      const pointer = textOf(join(path, "gitdir"))?.trim();
      if (!pointer) return false;
      const named = resolve(path, pointer);
      const place = hostPath(named);
      // The machine's /tmp and the sandbox's can both hold that name.
      if (!entryAt(place) || (place !== named && entryAt(named))) return false;
      return areaOf(policy.areas, canonical(place)).access === "write";
    };
    for (const area of policy.areas.filter(isOfWorktree))
      if (!this.#guarded.has(area.path) && !isWritable(area)) this.#guarded.add(area.path);
    return { ...policy, areas: policy.areas.filter((area) => !isOfWorktree(area) || this.#guarded.has(area.path)) };
  }
}

function isOfWorktree({ path, guards }: Area): boolean {
  return guards === true && basename(dirname(path)) === "worktrees";
}
