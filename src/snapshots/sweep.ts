import { existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../config/places.ts";
import { readBounded } from "../config/read.ts";
import { type ChangeSet, readLedger, readUnfinished } from "../store/ledger.ts";
import { isRunning } from "../tools/shell/processes.ts";
import { oidOf } from "./files.ts";
import { snapshotLimits } from "./limits.ts";
import { SnapshotStore, storesFolder } from "./store.ts";

/** For each store, the content that some ledger needs, with the time of its latest use. */
type Needs = Map<string, Map<string, number>>;

/** A store that no ledger needs still makes the next snapshot quick. */
const UNNEEDED_KEPT_MS = 7 * 24 * 60 * 60 * 1000;

export function isSweepDue(places: Places, name: string): boolean {
  const swept = statSync(join(storesFolder(places), name, "swept"), { throwIfNoEntry: false });
  return !!swept && Date.now() - swept.mtimeMs > snapshotLimits.sweepEveryMs;
}

/**
 * Frees what no conversation's ledger needs, and what is too old. While the stores are over their limit, the age that
 * is kept is halved. A store that is in use waits for the next sweep. `thorough` also drops the stores that none needs.
 */
export async function sweep(places: Places, git: string, thorough: boolean, limits = snapshotLimits): Promise<void> {
  const folder = storesFolder(places);
  for (let keptMs = limits.keptMs, isOver = false; existsSync(folder); keptMs /= 2, isOver = true) {
    const stores = readdirSync(folder)
      .filter((name) => !name.includes("-"))
      .map((name) => new SnapshotStore(places, name, git));
    const held = stores.map((store) => ({ store, leave: store.enterToSweep() })).filter(({ leave }) => leave);
    try {
      // Read only now, since no ledger can come to need more of a store that is held.
      const needs = neededBy(places);
      for (const { store } of held) {
        const needed = [...(needs.get(store.name) ?? [])].flatMap(([oid, at]) =>
          Date.now() - at < keptMs ? [oid] : [],
        );
        const usedAt = statSync(join(store.folder, "index"), { throwIfNoEntry: false })?.ctimeMs ?? 0;
        if (needed.length === 0 && (thorough || isOver || Date.now() - usedAt > UNNEEDED_KEPT_MS)) remove(store);
        else await keepOnly(store, needed);
      }
    } finally {
      for (const { leave } of held) leave?.();
    }
    if (keptMs < 60_000 || sizeOf(folder) <= limits.disk) return;
  }
}

function neededBy({ logs }: Places): Needs {
  const needs: Needs = new Map();
  const need = (store: string, oids: string[], at: number): void => {
    const known = needs.get(store) ?? new Map<string, number>();
    needs.set(store, known);
    for (const oid of oids) known.set(oid, Math.max(at, known.get(oid) ?? 0));
  };
  const needSet = ({ store, changes }: ChangeSet, at: number): void =>
    need(
      store,
      changes.flatMap(([, ...versions]) => versions.flatMap((version) => (version ? [oidOf(version)] : []))),
      at,
    );
  for (const name of existsSync(logs) ? readdirSync(logs) : []) {
    const work = readUnfinished(join(logs, name))?.work;
    if (work?.kind === "span") need(work.store, [work.tree], Date.now());
    if (work?.kind === "rewind") for (const set of work.sets) needSet(set, Date.now());
    for (const entry of readLedger(join(logs, name))) {
      if (entry.kind === "span") needSet(entry, entry.began);
      if (entry.kind === "rewind") for (const set of entry.sets) needSet(set, entry.at);
    }
  }
  return needs;
}

async function keepOnly(store: SnapshotStore, needed: string[]): Promise<void> {
  const marks = join(store.folder, "marks");
  for (const folder of [store.folder, marks]) {
    const left = readdirSync(folder).filter((name) => /^\w+\.\d+/.test(name) && !isRunning(Number(name.split(".")[1])));
    for (const name of left) rmSync(join(folder, name), { recursive: true, force: true });
  }
  const kinds =
    needed.length > 0 ? await store.git(["cat-file", "--batch-check"], { input: `${needed.join("\n")}\n` }) : "";
  const entries = [...`${kinds}`.matchAll(/^(\w+) (blob|tree) /gm)].map(
    ([, oid, kind]) => `${kind === "blob" ? "100644" : "040000"} ${kind} ${oid}\t${oid}\n`,
  );
  const tree = `${await store.git(["mktree"], { input: entries.join("") })}`;
  const state = `${tree}${statSync(join(store.folder, "index"), { throwIfNoEntry: false })?.mtimeMs}`;
  const swept = join(store.folder, "swept");
  if (`${readBounded(swept)}` !== state) {
    writeFileSync(join(store.folder, "refs", "kept"), tree);
    // Both keep what the ref and the index hold. With no search for deltas, packing is little more than copying.
    await store.git(["repack", "-a", "-d", "-q", "-n", "--window=0"]);
    await store.git(["prune"]);
  }
  writeFileSync(swept, state);
}

/** Renamed first, so that a host finds either the whole store or none. */
function remove({ folder }: SnapshotStore): void {
  const doomed = `${folder}-removed`;
  rmSync(doomed, { recursive: true, force: true });
  renameSync(folder, doomed);
  rmSync(doomed, { recursive: true, force: true });
}

function sizeOf(folder: string): number {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return files.reduce((sum, name) => sum + (statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0), 0);
}
