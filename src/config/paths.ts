import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** An absolute path with its links followed, as far as it exists. */
export function canonical(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(canonical(dirname(path)), basename(path));
}

/** Whether an absolute path really lies in a folder, links considered. */
export function isInside(folder: string, path: string): boolean {
  const [outer, inner] = [canonical(folder), canonical(path)];
  return inner === outer || inner.startsWith(outer === "/" ? outer : `${outer}/`);
}
