export function baseName(path: string): string {
  return path.split("/").findLast((part) => part !== "") ?? path;
}

/** "1 file", "2 files". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
