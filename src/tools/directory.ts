import { statSync } from "node:fs";

/** A process that stands in a removed directory keeps its inode in use, so a new directory gets another. */
export function identityOf(path: string): string | null {
  try {
    const { dev, ino } = statSync(path);
    return `${dev} ${ino}`;
  } catch {
    return null;
  }
}
