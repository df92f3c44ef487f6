import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { shortHash } from "../config/hash.ts";
import { canonical } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { makeFolder, writing } from "../config/write.ts";
import { Refusal } from "../protocol/refusal.ts";
import { isRunning } from "../tools/shell/processes.ts";
import { oneLine } from "../tools/text.ts";

const CONFIG = `[core]
repositoryformatversion = 0
filemode = true
symlinks = true
protectNTFS = false
compression = 1
excludesFile = /dev/null
attributesFile = /dev/null
[gc]
auto = 0
`;
/** Exact bytes, whatever the workspace's own attributes say. */
const ATTRIBUTES = "* -text -filter -ident -eol -working-tree-encoding\n";
const SWEEP_WAIT_MS = 25;

export interface GitCall {
  input?: Buffer | string;
  workTree?: string;
  index?: string;
  /** Past this many bytes of output, the call is refused. */
  most?: number;
  signal?: AbortSignal;
}

const hashOf = (path: string): string => shortHash(canonical(path));

/** The stores of the conversations in one logs folder, whose ledgers say what must be kept. */
export function storesFolder({ data, logs }: Places): string {
  return join(data, "segue", "snapshots", hashOf(logs));
}

export const storeNameOf = hashOf;

/** A git folder of Segue's own, which all conversations in one workspace share. It knows none of the user's config. */
export class SnapshotStore {
  readonly name: string;
  readonly folder: string;
  readonly #git: string;

  /** A `name` that is an absolute path is a store elsewhere, which no sweep touches. */
  constructor(places: Places, name: string, git: string) {
    this.name = name;
    this.folder = resolve(storesFolder(places), name);
    this.#git = git;
  }

  git(
    args: string[],
    { input, workTree, index, most = Number.POSITIVE_INFINITY, signal }: GitCall = {},
  ): Promise<Buffer> {
    const own = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: workTree,
      GIT_INDEX_FILE: index,
      HOME: this.folder,
      GIT_CONFIG_NOSYSTEM: "1",
    };
    const child = spawn(this.#git, args, { cwd: workTree ?? this.folder, env: { ...own, LC_ALL: "C" }, signal });
    const output: Buffer[] = [];
    let [size, complaint] = [0, ""];
    child.stdin.on("error", () => {}).end(input);
    child.stderr.on("data", (bytes) => {
      complaint = `${complaint}${bytes}`.slice(-1000);
    });
    return new Promise((resolve, reject) => {
      child.stdout.on("data", (bytes: Buffer) => {
        output.push(bytes);
        size += bytes.length;
        if (size > most && child.kill()) reject(new Refusal("tooLarge", "the workspace has too many files"));
      });
      child.on("error", reject).on("close", (code) => {
        if (code === 0) resolve(Buffer.concat(output));
        else reject(new Refusal("storage", `git failed: ${oneLine(complaint.trim().split("\n").at(-1) ?? "")}`));
      });
    });
  }

  /** The fields of a listing that is separated by NUL. */
  async list(args: string[], call: GitCall): Promise<string[]> {
    return (await this.git(args, call)).toString("latin1").split("\0").slice(0, -1);
  }

  async put(bytes: Buffer | string): Promise<string> {
    return (await this.git(["hash-object", "-w", "--stdin"], { input: bytes })).toString().trim();
  }

  /** The size of each object that is still kept. */
  async sizes(oids: string[]): Promise<Map<string, number>> {
    if (oids.length === 0 || !existsSync(this.folder)) return new Map();
    const listing = await this.git(["cat-file", "--batch-check"], { input: `${oids.join("\n")}\n` });
    return new Map(
      [...`${listing}`.matchAll(/^(\w+) (?:blob|tree) (\d+)$/gm)].map(([, oid = "", size]) => [oid, Number(size)]),
    );
  }

  /** Those that are no longer kept are left out. */
  async blobs(oids: string[]): Promise<Map<string, Buffer>> {
    const found = new Map<string, Buffer>();
    if (oids.length === 0 || !existsSync(this.folder)) return found;
    const all = await this.git(["cat-file", "--batch"], { input: `${oids.join("\n")}\n` });
    for (let at = 0, next = 0; at < all.length; next++) {
      const start = all.indexOf("\n", at) + 1;
      const size = Number(/ blob (\d+)\n$/.exec(all.toString("latin1", at, start))?.[1] ?? -1);
      if (size >= 0) found.set(oids[next] ?? "", all.subarray(start, start + size));
      at = start + size + 1;
    }
    return found;
  }

  /**
   * Keeps a sweep out until the function that it returns is called. Each side sets its own mark before it looks for the
   * other's, so the two never go on together.
   */
  async enter(): Promise<() => void> {
    for (;;) {
      this.#create();
      const leave = this.#mark("busy");
      if (leave && this.othersMarked("sweep").length === 0) return leave;
      leave?.();
      await delay(SWEEP_WAIT_MS);
    }
  }

  /** `null` while the store is in use. */
  enterToSweep(): (() => void) | null {
    const leave = this.#mark("sweep");
    if (this.#marks("busy", "sweep").some(({ path }) => path !== leave?.path)) leave?.();
    else if (leave) return leave;
    return null;
  }

  /** Tells the other conversations in this workspace that this one is changing it, and afterwards until when it did. */
  markSpan(): () => void {
    const open = this.#mark("span");
    return () => {
      writing(this.folder, () => writeFileSync(join(this.folder, "marks", `ended.${process.pid}`), ""));
      open?.();
    };
  }

  /** Whether another process has had a span open since this time. */
  othersWorkedSince(time: number): boolean {
    const endedSince = (name: string): boolean =>
      (statSync(join(this.folder, "marks", name), { throwIfNoEntry: false })?.mtimeMs ?? 0) > time;
    const ends = readdirSync(join(this.folder, "marks")).filter(
      (name) => name.startsWith("ended.") && name !== `ended.${process.pid}`,
    );
    return this.othersMarked("span").length > 0 || ends.some(endedSince);
  }

  othersMarked(kind: string): string[] {
    return this.#marks(kind).flatMap(({ pid, path }) => (kind === "sweep" || pid !== process.pid ? [path] : []));
  }

  /** The marks of live processes. The kind is checked first, since each host's `ended` mark stays until a sweep. */
  #marks(...kinds: string[]): { pid: number; path: string }[] {
    const folder = join(this.folder, "marks");
    return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
      const [kind = "", pid] = name.split(".");
      return kinds.includes(kind) && isRunning(Number(pid)) ? [{ pid: Number(pid), path: join(folder, name) }] : [];
    });
  }

  /** `null` if a sweep has just removed the store. */
  #mark(kind: string): ((() => void) & { path: string }) | null {
    const marks = join(this.folder, "marks");
    if (!existsSync(marks)) return null;
    const path = writing(marks, () => mkdtempSync(join(marks, `${kind}.${process.pid}.`)));
    return Object.assign(() => rmSync(path, { recursive: true, force: true }), { path });
  }

  /** Made under another name, so that it appears whole. */
  #create(): void {
    if (existsSync(this.folder)) return;
    makeFolder(dirname(this.folder));
    writing(this.folder, () => {
      const fresh = mkdtempSync(`${this.folder}-`);
      for (const part of ["objects", "refs", "info", "marks"]) mkdirSync(join(fresh, part));
      const files = { HEAD: "ref: refs/heads/none\n", config: CONFIG, "info/attributes": ATTRIBUTES, swept: "" };
      for (const [name, text] of Object.entries(files)) writeFileSync(join(fresh, name), text);
      try {
        renameSync(fresh, this.folder);
      } catch {
        // Another host was first.
        rmSync(fresh, { recursive: true, force: true });
      }
    });
  }
}
