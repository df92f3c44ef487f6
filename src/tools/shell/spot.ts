import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { Environment } from "../../config/places.ts";
import { isSecretName } from "../../config/secrets.ts";
import { isInside, realPlace } from "../paths.ts";

/** `free` only reads inside the workspace. `secret` would show a file that usually holds keys. */
export type Finding = "free" | "secret" | "unproven";

/** Where a command would run. */
export interface Spot {
  workspace: string;
  /** A real place. */
  cwd: string;
  /** The command reads the output of the one before. */
  piped?: boolean;
  /** The environment that the shell started with. */
  env: Environment;
  /** The lines that a script prints there, changing nothing in the shell. `null` if it fails or is slow. */
  lines(script: string): Promise<string[] | null>;
}

export function worstOf(...findings: Finding[]): Finding {
  return findings.includes("secret") ? "secret" : findings.includes("unproven") ? "unproven" : "free";
}

/** For a command that shows the names, sizes or dates of these paths. */
export function listing(spot: Spot, paths: string[]): Finding {
  return paths.every((path) => placeInside(spot, path) !== null) ? "free" : "unproven";
}

/** For a command that shows what is in these files. */
export function showing(spot: Spot, paths: string[]): Finding {
  const isSecret = (path: string): boolean =>
    isSecretName(resolve(spot.cwd, path)) || isSecretName(placeInside(spot, path) ?? "");
  return paths.some(isSecret) ? "secret" : listing(spot, paths);
}

/** The real place of a path, if that is in the workspace and a reader would come to its end. */
export function placeInside({ workspace, cwd }: Pick<Spot, "workspace" | "cwd">, path: string): string | null {
  try {
    const place = realPlace(cwd, path);
    const stats = statSync(place, { throwIfNoEntry: false });
    // In the shell, /proc/self and /dev/fd lead elsewhere than they do here.
    const isOwn = /(^|\/)(proc|dev)\//.test(path) && (isAbsolute(path) || path.includes(".."));
    // The kernel's files look regular, and some never end.
    const ends = !/^\/(proc|sys)\//.test(place) && (!stats || stats.isFile() || stats.isDirectory());
    // A name that is not UTF-8 has not come through as it is.
    return !isOwn && ends && !path.includes("\ufffd") && isInside(workspace, place) ? place : null;
  } catch {
    return null;
  }
}
