import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isInside } from "./paths.ts";
import type { Environment } from "./places.ts";

/** `PATH` without the folders that work in the workspace can write to, such as a virtual environment's. */
export function pathOutside(workspace: string, { PATH = "" }: Environment): string {
  return PATH.split(":")
    .filter((folder) => isAbsolute(folder) && !isInside(workspace, folder))
    .join(":");
}

/** A program on `PATH`, and never a copy in the workspace. */
export function findProgram(name: string, workspace: string, { PATH = "" }: Environment): string | null {
  const candidates = PATH.split(":").flatMap((folder) => (isAbsolute(folder) ? [join(folder, name)] : []));
  const isTrusted = (file: string): boolean => !isInside(workspace, file) && !isInside(workspace, join(file, ".."));
  return candidates.find((file) => isExecutable(file) && isTrusted(file)) ?? null;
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
