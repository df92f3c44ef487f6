import { join } from "node:path";
import { canonical } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { ChangeSet, Entry, Ledger, RawPath, Rewind, Span, Version } from "../store/ledger.ts";
import { fromRaw } from "./files.ts";
import { SnapshotStore } from "./store.ts";

/** What reading and taking back a conversation's changes works with. `git` is `null` where it is not installed. */
export interface Archive {
  ledger: Ledger;
  places: Places;
  git: string | null;
  /** The folder of the built programs. */
  programs: string;
}

/** One file's changes that are still in effect, the oldest first. */
export interface FileHistory {
  workspace: string;
  store: string;
  root: string;
  path: RawPath;
  /** As people read it. */
  place: string;
  steps: { before: Version; after: Version }[];
  /** When the first of them began. */
  since: number;
}

export const NO_GIT = "git is not installed";
const OWN_WORKSPACE = "@log";

export function storeOf({ places, git }: Archive, name: string): SnapshotStore {
  if (!git) throw new Refusal("unavailable", `Rewind is off: ${NO_GIT}.`);
  return new SnapshotStore(places, name, git);
}

export function rootOf({ ledger }: Archive, { workspace }: Pick<ChangeSet, "workspace">): string {
  return workspace === OWN_WORKSPACE ? canonical(join(ledger.folder, "workspace")) : workspace;
}

export function workspaceName({ ledger }: Archive, root: string): string {
  return root === join(canonical(ledger.folder), "workspace") ? OWN_WORKSPACE : root;
}

export const isSpan = (entry: Entry): entry is Span => entry.kind === "span";

/** The rewinds that have not been reversed, the oldest first. */
export function standingRewinds(entries: readonly Entry[]): Rewind[] {
  const rewinds = entries.filter((entry) => entry.kind === "rewind");
  const reversed = new Set(rewinds.map(({ reverses }) => reverses));
  return rewinds.filter(({ id, reverses }) => !reverses && !reversed.has(id));
}

/** Where in the ledger a prompt's turn begins. `prompts` are the ids of those in the log, and `at` is its place among them. */
export function positionOf(entries: readonly Entry[], prompts: string[], at: number): number {
  const firstOf = (ids: string[]): number => {
    const sought = new Set(ids);
    return entries.findIndex((entry) => entry.kind === "prompt" && sought.has(entry.id));
  };
  const own = firstOf(prompts.slice(at, at + 1));
  if (own >= 0) return own;
  // The ledger was begun after this prompt, or else gptme took it.
  if (firstOf(prompts.slice(0, at)) < 0) return 0;
  const later = firstOf(prompts.slice(at + 1));
  return later < 0 ? entries.length : later;
}

/** The spans of each prompt's turn. */
export function spansByPrompt(entries: readonly Entry[]): Map<string, Span[]> {
  const turns = new Map<string, Span[]>();
  let spans: Span[] = [];
  for (const entry of entries) {
    if (isSpan(entry)) spans.push(entry);
    if (entry.kind !== "prompt") continue;
    spans = turns.get(entry.id) ?? [];
    turns.set(entry.id, spans);
  }
  return turns;
}

/** Leaves out what has been taken back. */
export function historiesOf(archive: Archive, spans: Span[]): FileHistory[] {
  const takers = new Map<string, { only?: string; except: Set<string> }[]>();
  for (const { spans: ids, only, except } of standingRewinds(archive.ledger.entries)) {
    const taker = { only, except: new Set(except) };
    for (const id of ids) takers.set(id, [...(takers.get(id) ?? []), taker]);
  }
  const files = new Map<string, FileHistory>();
  for (const { id, workspace, store, changes, began } of spans) {
    const root = rootOf(archive, { workspace });
    for (const [path, before, after] of changes) {
      const key = keyOf({ workspace, path });
      if (takers.get(id)?.some(({ only = key, except }) => only === key && !except.has(key))) continue;
      const file = files.get(key) ?? {
        workspace,
        store,
        root,
        path,
        place: join(root, fromRaw(path)),
        steps: [],
        since: began,
      };
      file.steps.push({ before, after });
      files.set(key, file);
    }
  }
  return [...files.values()].sort((a, b) => (a.place < b.place ? -1 : 1));
}

export function keyOf({ workspace, path }: Pick<FileHistory, "workspace" | "path">): string {
  return `${workspace}/${path}`;
}

/** A history whose steps that follow on from each other are one. If none is left, the file ended as it began. */
export function joined({ steps }: FileHistory): FileHistory["steps"] {
  const runs: FileHistory["steps"] = [];
  for (const { before, after } of steps) {
    const last = runs.at(-1);
    if (last?.after === before) last.after = after;
    else runs.push({ before, after });
  }
  return runs.filter(({ before, after }) => before !== after);
}
