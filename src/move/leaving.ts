import { constants } from "node:fs";
import { cp, lstat, mkdir, mkdtemp, open, readdir, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { readConfig } from "../agent/config.ts";
import { requireWorkspace } from "../agent/gate.ts";
import { type MoveOffer, type Parcel, PIECE_BYTES } from "../client/far/move-calls.ts";
import { canonical } from "../config/paths.ts";
import type { Site } from "../config/site.ts";
import { inProject } from "../config/worktree.ts";
import { isHalfWritten, makeFolder } from "../config/write.ts";
import { Refusal } from "../protocol/refusal.ts";
import { storeNameOf } from "../snapshots/store.ts";
import { machineIdentity } from "../store/departure.ts";
import { folderOf } from "../store/ids.ts";
import { UNFINISHED_FILE } from "../store/ledger.ts";
import { subagentsOf } from "../store/list.ts";
import { PROGRESS_FILE } from "../store/progress.ts";
import { isRunning } from "../tools/shell/processes.ts";
import { configWithoutKeys } from "./keys.ts";
import { originOf } from "./origin.ts";
import { PARTS, STAYS_IN_FOLDER } from "./parts.ts";
import { packPastChanges } from "./past-changes.ts";
import { describeWork, type Need, noteLeft, packWork } from "./work/index.ts";

/** The source's side of one move. It only reads the conversation and the work, into a parcel of its own. */
export class Leaving {
  readonly #site: Site;
  readonly #conversation: string;
  readonly #folder: string;
  #workspace = "";
  #parcel: string | null = null;
  #paths = new Set<string>();

  constructor(site: Site, conversation: string) {
    this.#site = site;
    this.#conversation = conversation;
    this.#folder = canonical(folderOf(site.places, conversation));
  }

  async describe(): Promise<MoveOffer> {
    const [site, folder] = [this.#site, this.#folder];
    const { settings } = readConfig(site, folder);
    requireWorkspace(settings);
    const workspace = canonical(settings.workspace);
    this.#workspace = workspace;
    const work = await describeWork(site, workspace);
    return {
      ...{ conversation: this.#conversation, folder, workspace, work, root: work.root },
      project: inProject(site.places, work.root),
      from: machineIdentity(site.places),
      store: storeNameOf(workspace),
      origin: originOf(folder),
      home: canonical(site.places.home),
      config: configWithoutKeys(folder).text,
    };
  }

  async pack(need: unknown): Promise<Parcel> {
    const [site, folder, workspace] = [this.#site, this.#folder, this.#workspace];
    if (canonical(readConfig(site, folder).settings.workspace) !== workspace)
      throw new Refusal("conflict", "The workspace was changed during the move, so nothing has moved. Try again.");
    const parcel = await this.#newParcel();
    const config = configWithoutKeys(folder);
    // A turn may be running, so what the host makes and removes as it goes is not even looked at.
    const stays = [".lock", "config.toml", UNFINISHED_FILE, PROGRESS_FILE, ...STAYS_IN_FOLDER];
    const filter = async (path: string): Promise<boolean> =>
      !(dirname(path) === folder && stays.includes(basename(path))) &&
      !isHalfWritten(path) &&
      !(await lstat(path)).isSymbolicLink();
    await mkdir(join(parcel, PARTS.work));
    const [work] = await Promise.all([
      packWork(site, workspace, need as Need, join(parcel, PARTS.work)),
      cp(folder, join(parcel, PARTS.conversation), { recursive: true, filter, mode: constants.COPYFILE_FICLONE }),
      packPastChanges(site, folder, workspace, join(parcel, PARTS.pastChanges)),
    ]);
    await writeFile(join(parcel, PARTS.conversation, "config.toml"), config.text);
    const entries = (await readdir(parcel, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
    const files = await Promise.all(
      entries
        .map(({ parentPath, name }) => join(parentPath, name))
        .map(async (file) => ({ path: relative(parcel, file), bytes: (await lstat(file)).size })),
    );
    this.#paths = new Set(files.map(({ path }) => path));
    const subagents = subagentsOf(site.places, this.#conversation).length > 0 ? ["its subagents' conversations"] : [];
    return {
      files,
      travels: ["the log, settings, attachments, queue and draft", ...work.travels],
      stays: ["running jobs and the shell's variables", ...work.stays, ...config.stays, ...subagents],
    };
  }

  async read(path: string, at: number): Promise<string> {
    if (!this.#parcel || !this.#paths.has(path)) throw new Refusal("missing", `The move has no file ${path}.`);
    const file = await open(join(this.#parcel, path));
    const { buffer, bytesRead } = await file
      .read(Buffer.alloc(PIECE_BYTES), 0, PIECE_BYTES, at)
      .finally(() => file.close());
    return (await promisify(gzip)(buffer.subarray(0, bytesRead), { level: 1 })).toString("base64");
  }

  async noteLeft(): Promise<void> {
    if (this.#parcel) await noteLeft(this.#site, this.#workspace, join(this.#parcel, PARTS.work));
  }

  async discard(): Promise<void> {
    const parcel = this.#parcel;
    this.#parcel = null;
    if (parcel) await rm(parcel, { recursive: true, force: true });
  }

  /** Also clears away those of links that were killed. */
  async #newParcel(): Promise<string> {
    const parcels = join(this.#site.places.data, "segue", "leaving");
    await this.discard();
    makeFolder(parcels);
    for (const name of await readdir(parcels))
      if (!isRunning(Number.parseInt(name, 10))) await rm(join(parcels, name), { recursive: true, force: true });
    this.#parcel = await mkdtemp(join(parcels, `${process.pid}.`));
    return this.#parcel;
  }
}
