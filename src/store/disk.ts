import { existsSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";

/** Some file systems count no blocks at all. Root may use those that are kept back from other users. */
export function isDiskFull(folder: string): boolean {
  const { blocks, bfree, bavail } = statfsSync(folder);
  return blocks > 0 && (process.geteuid?.() === 0 ? bfree : bavail) === 0;
}

/** The first path in a folder that is free, counting from 0. */
export function freePath(folder: string, name: (count: number) => string): string {
  for (let count = 0; ; count++) if (!existsSync(join(folder, name(count)))) return join(folder, name(count));
}

/** Differs once the file has been written, replaced or removed. */
export function stampOf(path: string): string {
  const stat = statSync(path, { throwIfNoEntry: false });
  return `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
}
