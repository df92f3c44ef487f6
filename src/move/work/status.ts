import { existsSync } from "node:fs";
import { isSecretName } from "../../config/secrets.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { fromRaw } from "../../snapshots/files.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import { filtersOf } from "./checkout.ts";
import { pace } from "./disk.ts";
import { type Checkout, type Git, lines } from "./git.ts";
import { named } from "./words.ts";

export type Files = Map<RawPath, string>;

/** How a checkout differs from its commit. */
export interface Status {
  staged: [RawPath, Version][];
  changed: RawPath[];
  deleted: RawPath[];
  untracked: RawPath[];
  /** Those of the untracked that `git add -N` has put in the index. */
  announced: RawPath[];
  secrets: RawPath[];
  /** In these three, a folder ends in a slash. */
  ignored: RawPath[];
  nested: RawPath[];
  unreadable: RawPath[];
}

export interface Index {
  entries: Files;
  /** Files whose changes git has been told to overlook. */
  overlooked: RawPath[];
}

export const isSubmodule = (version: Version | undefined): boolean => version?.startsWith("160000") ?? false;

const STATUS = "status --porcelain=v2 -z --no-renames -uall --ignored=matching --ignore-submodules=dirty".split(" ");

export async function readStatus(git: Git, { root }: Checkout): Promise<Status> {
  const status: Status = {
    ...{ staged: [], changed: [], deleted: [], untracked: [], announced: [] },
    ...{ secrets: [], ignored: [], nested: [], unreadable: [] },
  };
  if (!existsSync(root)) return status;
  const onWarning = (text: string): void => {
    status.unreadable = [...text.matchAll(/could not open directory '(.*)': /g)].map(([, path = ""]) => path);
  };
  const addUntracked = (path: RawPath): number =>
    status[path.endsWith("/") ? "nested" : isSecretName(fromRaw(path)) ? "secrets" : "untracked"].push(path);
  const unmerged: RawPath[] = [];
  for (const line of await git.list(STATUS, { onWarning })) {
    await pace();
    if (line[0] === "!") status.ignored.push(line.slice(2));
    else if (line[0] === "?") addUntracked(line.slice(2));
    else if (line[0] === "u") unmerged.push(line.split(" ").slice(10).join(" "));
    else if (line[0] === "1") {
      const [, [inIndex, onDisk] = "", , , mode, , , oid, ...words] = line.split(" ");
      const path = words.join(" ");
      if (inIndex !== ".") status.staged.push([path, inIndex === "D" ? null : `${mode} ${oid}`]);
      if (onDisk === "A" || mode === "000000") {
        if (onDisk !== ".") status.announced.push(path);
        if (onDisk === "A") addUntracked(path);
      } else if (onDisk !== "." && (mode !== "160000" || onDisk === "T"))
        status[onDisk === "D" ? "deleted" : "changed"].push(path);
    }
  }
  if (unmerged.length > 0)
    throw new Refusal("conflict", `${root} has unresolved conflicts in ${named(unmerged)}. Resolve them first.`);
  return status;
}

export async function readIndex(git: Git, { repository }: Checkout): Promise<Index> {
  const index: Index = { entries: new Map(), overlooked: [] };
  for (const [count, line] of (repository ? await git.list(["ls-files", "-z", "--stage", "-v"]) : []).entries()) {
    if (count % 1000 === 0) await pace();
    const path = line.slice(line.indexOf("\t") + 1);
    index.entries.set(path, line.slice(2, 49));
    if (/^[Sa-z]/.test(line)) index.overlooked.push(path);
  }
  return index;
}

export async function readTree(git: Git, commit: string | null): Promise<Files> {
  const files: Files = new Map();
  for (const [count, line] of (commit ? await git.list(["ls-tree", "-r", "-z", commit]) : []).entries()) {
    if (count % 1000 === 0) await pace();
    const tab = line.indexOf("\t");
    files.set(line.slice(tab + 1), `${line.slice(0, 6)} ${line.slice(tab - 40, tab)}`);
  }
  return files;
}

/** The tracked files that pass through a filter which is set up here, each with its name. */
export async function readFiltered(git: Git, checkout: Checkout, { entries }: Index): Promise<Map<RawPath, string>> {
  const [filters, found] = [filtersOf(checkout), new Map<RawPath, string>()];
  if (filters.length === 0 || entries.size === 0) return found;
  const fields = await git.list(["check-attr", "-z", "--stdin", "filter"], { input: lines([...entries.keys()], "\0") });
  for (let at = 0; at < fields.length; at += 3) {
    const [path = "", , filter = ""] = fields.slice(at, at + 3);
    if (filters.includes(filter) && entries.get(path)?.startsWith("100")) found.set(path, filter);
  }
  return found;
}

export async function overlaid(files: Files, changes: Iterable<[RawPath, Version]>): Promise<Files> {
  await pace();
  const result = new Map(files);
  for (const [path, version] of changes) {
    if (version === null) result.delete(path);
    else result.set(path, version);
  }
  return result;
}

/** What turns one set of files into another. */
export async function difference(from: Files, to: Files): Promise<Map<RawPath, Version>> {
  const changes = new Map<RawPath, Version>();
  for (const [path, version] of to) if (from.get(path) !== version) changes.set(path, version);
  await pace();
  for (const path of from.keys()) if (!to.has(path)) changes.set(path, null);
  await pace();
  return changes;
}
