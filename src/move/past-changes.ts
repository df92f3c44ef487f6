import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { canonical } from "../config/paths.ts";
import { findProgram } from "../config/programs.ts";
import { readBytes } from "../config/read.ts";
import { isSecretName } from "../config/secrets.ts";
import type { Site } from "../config/site.ts";
import { replaceFile } from "../config/write.ts";
import { fromRaw, oidOf } from "../snapshots/files.ts";
import { SnapshotStore, storeNameOf } from "../snapshots/store.ts";
import { type ChangeSet, type Entry, LEDGER_FILE, readLedger } from "../store/ledger.ts";

// The agent's earlier changes go along, so that /rewind and /diff reach back past a move.

/** Past this, the oldest content stays behind. */
const MOST_BYTES = 100 * 1024 * 1024;

const setsIn = (entry: Entry): ChangeSet[] =>
  entry.kind === "span" ? [entry] : entry.kind === "rewind" ? entry.sets : [];

function storeFor({ places, env }: Site, workspace: string): SnapshotStore | null {
  const git = findProgram("git", workspace, env);
  return git ? new SnapshotStore(places, storeNameOf(workspace), git) : null;
}

/** Writes a pack of the content that the ledger names, but for that of ignored and secret files. */
export async function packPastChanges(site: Site, folder: string, workspace: string, file: string): Promise<void> {
  const store = storeFor(site, workspace);
  const changes = readLedger(folder)
    .flatMap(setsIn)
    .flatMap((set) => (set.store === store?.name ? set.changes : []));
  if (!store || changes.length === 0) return;
  const input = Buffer.from([...new Set(changes.map(([path]) => `${path}\0`))].join(""), "latin1");
  // It fails when none is ignored.
  const listing = store.list(["check-ignore", "--no-index", "-z", "--stdin"], { input, workTree: workspace });
  const ignored = new Set(await listing.catch(() => []));
  const oids = changes
    .filter(([path]) => !ignored.has(path) && !isSecretName(fromRaw(path)))
    .flatMap(([, ...versions]) => versions.flatMap((version) => (version ? [oidOf(version)] : [])));
  let room = MOST_BYTES;
  const fits = ([, size]: [string, number]): boolean => {
    room -= size;
    return room >= 0;
  };
  const kept = [...(await store.sizes([...new Set(oids.reverse())]))].filter(fits).map(([oid]) => `${oid}\n`);
  if (kept.length > 0)
    await writeFile(file, await store.git(["pack-objects", "-q", "--stdout"], { input: kept.join("") }));
}

/** Has a staged ledger name the new workspace, as `name`, where it named the one whose store is `oldStore`. */
export function renameInLedger(staged: string, oldStore: string, workspace: string, name: string): void {
  const entries = readLedger(staged);
  if (entries.length === 0) return;
  const oldNames = new Set<string>();
  for (const set of entries.flatMap(setsIn).filter(({ store }) => store === oldStore)) {
    oldNames.add(set.workspace);
    Object.assign(set, { workspace: name, store: storeNameOf(canonical(workspace)) });
  }
  const renamed = (place: string): string => {
    const old = [...oldNames].find((each) => place.startsWith(`${each}/`));
    return old === undefined ? place : name + place.slice(old.length);
  };
  for (const entry of entries)
    if (entry.kind === "rewind")
      Object.assign(entry, { only: entry.only && renamed(entry.only), except: entry.except?.map(renamed) });
  replaceFile(join(staged, LEDGER_FILE), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
}

export async function unpackPastChanges(site: Site, workspace: string, file: string): Promise<void> {
  const store = storeFor(site, workspace);
  if (!store || !existsSync(file)) return;
  const leave = await store.enter();
  await store.git(["index-pack", "--stdin"], { input: readBytes(file) }).finally(leave);
}
