import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { canonical, child, holds, placesOnTheWay } from "./paths.ts";
import type { Environment } from "./places.ts";
import { mainCheckoutOf } from "./repository.ts";
import { checkoutsBehind } from "./worktree.ts";

/** `PATH` without the folders that work in the workspace can write to, such as a virtual environment's. */
export function pathOutside(workspace: string, { PATH = "", HOME }: Environment): string {
  const isWritable = writableAround(workspace, HOME);
  return PATH.split(":")
    .filter((folder) => isAbsolute(folder) && !isWritable(folder))
    .join(":");
}

/** A program on `PATH`, and never a copy in the workspace. */
export function findProgram(name: string, workspace: string, { PATH = "", HOME }: Environment): string | null {
  const candidates = PATH.split(":").flatMap((folder) => (isAbsolute(folder) ? [child(folder, name)] : []));
  const isWritable = writableAround(workspace, HOME);
  return candidates.find((file) => isExecutable(file) && !isWritable(file)) ?? null;
}

/**
 * Whether a path leads into the workspace, or out through it, where a link can be changed. For a worktree, the checkouts
 * that it comes from count too: its host has the `PATH` of the work that goes on there.
 */
function writableAround(workspace: string, home = "/"): (path: string) => boolean {
  const folders = [workspace, mainCheckoutOf(workspace) ?? workspace, ...checkoutsBehind(workspace)];
  const roots = [...new Set(folders)].map(canonical);
  // Package managers keep their links in the home folder, and no sandbox works in a workspace that holds it.
  const confining = roots.filter((root) => !holds(root, canonical(home)));
  return (path) => {
    const real = canonical(path);
    if (roots.some((root) => holds(root, real))) return true;
    return real !== path && placesOnTheWay(path).some((place) => confining.some((root) => holds(root, place)));
  };
}

function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
