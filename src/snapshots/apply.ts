import {
  chmodSync,
  lchownSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { messageOf } from "../protocol/refusal.ts";
import type { Change, ChangeSet, RawPath } from "../store/ledger.ts";
import { currentAt, fromRaw, LINK, modeOf, oidOf, parentsOf, pathIn, statsIn } from "./files.ts";
import { type Archive, rootOf, storeOf } from "./history.ts";

/** Always the same, so that a second try clears away what a crash left of the first. */
const UNFINISHED = ".segue-rewind.tmp";
const MOST_BYTES_AT_ONCE = 32 * 1024 * 1024;

export interface Failure {
  workspace: string;
  path: RawPath;
  why: string;
}

/**
 * Makes these changes to the files. It can be repeated: a file is touched only while it is exactly as the change expects,
 * and is replaced whole. Folders that were made after `since` and end up empty are removed.
 */
export async function applyChanges(archive: Archive, set: ChangeSet, since: number): Promise<Failure[]> {
  const root = rootOf(archive, set);
  const store = storeOf(archive, set.store);
  const failures: Failure[] = [];
  const attempt = ([path, from, to]: Change, act: () => void): void => {
    try {
      const now = currentAt(root, path)?.version;
      if (now === from) act();
      else if (now !== to) throw new Error("it has changed meanwhile");
    } catch (error) {
      failures.push({ workspace: set.workspace, path, why: messageOf(error) });
    }
  };

  const removals = set.changes.filter(([, , to]) => to === null);
  for (const change of removals) attempt(change, () => unlinkSync(pathIn(root, change[0])));
  const emptied = new Set(removals.flatMap(([path]) => parentsOf(path)));
  for (const folder of [...emptied].sort().reverse()) removeIfEmpty(root, folder, since);

  const waiting = set.changes.flatMap((change) => (change[2] === null ? [] : [{ change, to: change[2] }]));
  const sizes = await store.sizes(waiting.map(({ to }) => oidOf(to)));
  while (waiting.length > 0) {
    let bytes = 0;
    const isFull = ({ to }: { to: string }): boolean => {
      bytes += sizes.get(oidOf(to)) ?? 0;
      return bytes > MOST_BYTES_AT_ONCE;
    };
    const batch = waiting.splice(0, waiting.findIndex(isFull) + 1 || waiting.length);
    const blobs = await store.blobs(batch.map(({ to }) => oidOf(to)));
    for (const { change, to } of batch) attempt(change, () => write(root, change[0], modeOf(to), blobs.get(oidOf(to))));
  }
  return failures;
}

function write(root: string, path: RawPath, mode: string, bytes: Buffer | undefined): void {
  if (!bytes) throw new Error("its snapshot is no longer kept");
  const parents = parentsOf(path);
  for (const parent of parents) {
    const stats = statsIn(root, parent);
    if (!stats) mkdirSync(pathIn(root, parent));
    else if (!stats.isDirectory()) throw new Error(`${fromRaw(parent)} is no longer a folder`);
  }
  const old = statsIn(root, path);
  if (old?.isDirectory()) removeEmptyTree(root, path);
  const unfinished = pathIn(root, [...parents.slice(-1), UNFINISHED].join("/"));
  rmSync(unfinished, { force: true });
  try {
    if (mode === LINK) symlinkSync(bytes, unfinished);
    else writeFileSync(unfinished, bytes, { flag: "wx", mode: 0o600 });
    const owner = old ?? statsIn(root, parents.at(-1) ?? ".");
    if (owner && process.geteuid?.() === 0) lchownSync(unfinished, owner.uid, owner.gid);
    if (mode !== LINK) chmodSync(unfinished, Number.parseInt(mode, 8) & 0o7777);
    renameSync(unfinished, pathIn(root, path));
  } catch (error) {
    rmSync(unfinished, { force: true });
    throw error;
  }
}

/** Throws at the first thing that is no folder. */
function removeEmptyTree(root: string, folder: RawPath): void {
  for (const entry of readdirSync(pathIn(root, folder), { withFileTypes: true, encoding: "latin1" }))
    if (entry.isDirectory()) removeEmptyTree(root, `${folder}/${entry.name}`);
  rmdirSync(pathIn(root, folder));
}

function removeIfEmpty(root: string, folder: RawPath, since: number): void {
  const born = statsIn(root, folder)?.birthtimeMs ?? 0;
  const isReal = [...parentsOf(folder), folder].every((each) => statsIn(root, each)?.isDirectory());
  try {
    // Some file systems keep no time of birth.
    if (isReal && (born === 0 || born >= since)) rmdirSync(pathIn(root, folder));
  } catch {
    // It is not empty.
  }
}
