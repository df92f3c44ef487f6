import { fromRaw } from "../../snapshots/files.ts";
import type { RawPath } from "../../store/ledger.ts";

const MOST_NAMED = 8;

/** a, b, c and 4 more. */
export function some(names: string[]): string {
  const shown = names.slice(0, MOST_NAMED).map((name) => name.replace(/\p{Cc}/gu, "?"));
  return shown.join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");
}

export const named = (paths: Iterable<RawPath>): string => some([...new Set(paths)].sort().map(fromRaw));

/** A line that names these files, or none if there are none. */
export const lineOn = (label: string, paths: RawPath[]): string[] =>
  paths.length > 0 ? [`${label}: ${named(paths)}`] : [];
