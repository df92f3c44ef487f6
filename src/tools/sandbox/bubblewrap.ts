import { readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { canonical, holds } from "../../config/paths.ts";
import { foldersDown } from "../../config/repository.ts";
import { type Area, areaOf, entryAt, inOrder, type Policy } from "./area.ts";
import { removeFolder } from "./scratch.ts";

/** Root keeps its capabilities in a user namespace unless they are dropped, and could unmount what hides a file. */
export const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"];

/** Where the program that runs inside finds itself. */
export const INSIDE_PROGRAM = "/run/segue/inside.cjs";

/** The areas that get a mount. A missing one cannot: making its mount point would leave litter in the user's files. */
export function mountedAreas({ areas }: Policy): Area[] {
  return areas.filter(({ path, own, guards }) => (own || entryAt(path)) && (!guards || canonical(path) === path));
}

/** `scratch` is a private folder for the stand-ins of hidden files. */
export function mountArguments(policy: Policy, temporary: string, scratch: string, program: string): string[] {
  const mounted = mountedAreas(policy).filter(({ path }) => path !== temporary);
  const mounts: string[] = [];
  const sealed: string[] = [];
  for (const [at, area] of inOrder([...mounted, ...pinsFor(mounted)]).entries()) {
    const { path, access } = area;
    if (area.own) mounts.push(...ownFolder(path, temporary, program));
    else if (entryAt(path)?.isSymbolicLink()) mounts.push("--symlink", readlinkSync(path), path);
    else if (access !== "none") mounts.push(access === "write" ? "--bind" : "--ro-bind", path, path);
    else if (!entryAt(path)?.isDirectory()) mounts.push("--ro-bind", standInFor(area, join(scratch, `${at}`)), path);
    else {
      mounts.push("--tmpfs", path);
      sealed.push("--remount-ro", path);
    }
    // An earlier sandbox may have left a link where this mount point is to be made.
    if (holds("/tmp", dirname(path))) removeFolder(join(temporary, path.split("/")[2] ?? ""));
  }
  // Root needs no capability to change the kernel's settings in /proc.
  if (process.geteuid?.() === 0) sealed.push("--remount-ro", "/proc");
  return [...mounts, ...sealed, "--remount-ro", "/run"];
}

/** A mount point cannot be renamed, so each folder above a guarded path becomes one. */
function pinsFor(areas: Area[]): Area[] {
  const writable = areas.filter(({ access }) => access === "write");
  const pins = areas.flatMap(({ path }) => {
    const around = writable.findLast((each) => each.path !== path && holds(each.path, path));
    return around ? foldersDown(around.path, dirname(path)).slice(1) : [];
  });
  return [...new Set(pins)]
    .filter((path) => areaOf(areas, path).access === "write")
    .map((path) => ({ path, access: "write", why: "" }));
}

function ownFolder(path: string, temporary: string, program: string): string[] {
  if (path === "/tmp") return ["--bind", temporary, path];
  if (path === "/run") return ["--tmpfs", path, "--ro-bind", program, INSIDE_PROGRAM];
  return [path === "/dev" ? "--dev" : path === "/proc" ? "--proc" : "--tmpfs", path];
}

function standInFor({ standIn }: Area, file: string): string {
  writeFileSync(file, standIn ?? "", { mode: standIn === undefined ? 0 : 0o400 });
  return file;
}
