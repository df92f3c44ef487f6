import { constants, existsSync, rmdirSync, rmSync, statSync } from "node:fs";
import { mkdir, open, rm } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { tryModel } from "../agent/aside.ts";
import { ownWorkspace, readConfig } from "../agent/config.ts";
import { requireMode } from "../agent/modes.ts";
import { type MoveCalls, type MoveOffer, type Parcel, PIECE_BYTES } from "../client/far/move-calls.ts";
import { canonical, isInside } from "../config/paths.ts";
import { expandHome } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import type { Site } from "../config/site.ts";
import { makeFolder, replaceFile, syncFolder } from "../config/write.ts";
import { resolveModel } from "../models/resolve.ts";
import type { Held } from "../protocol/moves.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { QueuedPrompt } from "../protocol/state.ts";
import { configFile, updateChatConfig } from "../store/chat-config.ts";
import {
  ARRIVAL_FILE,
  type Arrival,
  machineIdentity,
  machineIdFile,
  readDeparture,
  readStage,
  type Stage,
  stageFile,
  stageFolder,
} from "../store/departure.ts";
import { conversationExists, folderOf, LOG_FILE } from "../store/ids.ts";
import { orElse } from "../store/list.ts";
import { SAVED_FILE } from "../store/saved.ts";
import { originOf } from "./origin.ts";
import { PARTS } from "./parts.ts";
import { renameInLedger } from "./past-changes.ts";
import { assessWork, checkWork, type Offer } from "./work/index.ts";

/** The target's side of one move, up to the commit. It writes only to its stage. */
export class Arriving {
  /** The source may have committed. */
  isReady = false;
  readonly #site: Site;
  readonly #move: string;
  readonly #offer: MoveOffer;
  readonly #home: string;
  readonly #stage: string;
  readonly #staged: string;
  #folder = "";

  constructor(site: Site, move: string, offer: MoveOffer) {
    if (!/^\w+$/.test(move)) throw new Refusal("invalid", "That is no move's name.");
    this.#site = site;
    this.#move = move;
    this.#offer = offer;
    this.#home = folderOf(site.places, offer.conversation);
    this.#stage = join(stageFolder(site.places, offer.conversation), move);
    this.#staged = join(this.#stage, PARTS.conversation);
  }

  get #workspace(): string {
    const workspace = resolve(this.#folder, relative(this.#offer.root, this.#offer.workspace));
    return isInside(this.#folder, workspace) ? workspace : this.#folder;
  }

  async assess(mode: ApprovalMode, typed?: string): ReturnType<MoveCalls["assess"]> {
    const [site, offer] = [this.#site, this.#offer];
    const { home } = site.places;
    const to = machineIdentity(site.places);
    if (to.id === offer.from.id) {
      const cure = `If it is a copy of this machine, remove ${machineIdFile(site.places)} there.`;
      throw new Refusal("invalid", `That is the machine that has ${offer.conversation} already. ${cure}`);
    }
    this.#requireName();
    const alike = isInside(offer.home, offer.project) ? relative(offer.home, offer.project) : offer.project;
    this.#folder = canonical(
      resolve(home, typed ? expandHome(typed, home) : (readDeparture(this.#home)?.left ?? alike)),
    );
    // The source's host is live, so no earlier move of this conversation was committed.
    await rm(dirname(this.#stage), { recursive: true, force: true });
    replaceFile(configFile(this.#staged), offer.config);
    const checks = [
      assessWork(site, offer.work as Offer, this.#folder),
      this.#requireModel(),
      this.#requireMode(mode),
    ] as const;
    await Promise.allSettled(checks);
    const [need] = await Promise.all(checks);
    await rm(configFile(this.#staged));
    return { to, folder: this.#folder, need };
  }

  async write(path: string, at: number, piece: string): Promise<void> {
    const place = this.#placeOf(path);
    await mkdir(dirname(place), { recursive: true, mode: 0o700 });
    const bytes = await promisify(gunzip)(Buffer.from(piece, "base64"), { maxOutputLength: PIECE_BYTES });
    const file = await open(place, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      for (let done = 0; done < bytes.length; )
        done += (await file.write(bytes, done, bytes.length - done, at + done)).bytesWritten;
    } catch (error) {
      throw new Refusal("storage", `Could not write to ${this.#stage}: ${messageOf(error)}.`);
    } finally {
      await file.close();
    }
  }

  /** Each piece has passed gzip's checksum. Here all of them must be there, and on the disk. */
  async check(files: Parcel["files"], held: Held): Promise<void> {
    const [site, offer, staged, workspace] = [this.#site, this.#offer, this.#staged, this.#workspace];
    for (const { path, bytes } of files) {
      const file = await open(this.#placeOf(path));
      const [{ size }] = await Promise.all([file.stat(), file.sync()]).finally(() => file.close());
      if (size !== bytes) throw new Refusal("storage", `${path} did not arrive whole. Try again.`);
    }
    for (const folder of new Set([this.#stage, ...files.map(({ path }) => dirname(this.#placeOf(path)))]))
      syncFolder(folder);
    this.#requireName();
    makeFolder(join(this.#stage, PARTS.work));
    const notes = await checkWork(site, join(this.#stage, PARTS.work), this.#folder);
    updateChatConfig(site.places, staged, { workspace });
    renameInLedger(
      staged,
      offer.store,
      workspace,
      workspace === ownWorkspace(canonical(this.#home)) ? "@log" : workspace,
    );
    this.#settleSaved();
    const arrival: Arrival = { ...held, move: this.#move, from: offer.from.hostname, left: offer.workspace, notes };
    replaceFile(join(staged, ARRIVAL_FILE), JSON.stringify(arrival));
    const stage: Stage = { move: this.#move, from: offer.from, origin: offer.origin, folder: this.#folder, workspace };
    this.isReady = true;
    replaceFile(stageFile(site.places, offer.conversation), JSON.stringify(stage));
  }

  async discard(): Promise<void> {
    const { places } = this.#site;
    const { conversation } = this.#offer;
    if (readStage(places, conversation)?.move === this.#move) rmSync(stageFile(places, conversation));
    await rm(this.#stage, { recursive: true, force: true });
    for (const parent of [dirname(this.#stage), dirname(dirname(this.#stage))])
      orElse(undefined, () => rmdirSync(parent));
  }

  #placeOf(path: string): string {
    const place = resolve(this.#stage, path);
    if (!place.startsWith(`${this.#stage}/`)) throw new Refusal("invalid", `${path} is no file of a move.`);
    return place;
  }

  /** The name must be free, or be that of the copy which this conversation left here. */
  #requireName(): void {
    const { places } = this.#site;
    const { conversation, origin } = this.#offer;
    const taken = new Refusal(
      "conflict",
      `Another conversation is named ${conversation}, in ${this.#home}. Rename that folder.`,
    );
    if ((readStage(places, conversation)?.origin ?? origin) !== origin) throw taken;
    if (!conversationExists(places, conversation)) return;
    const departure = readDeparture(this.#home);
    if (!departure || originOf(this.#home) !== origin) throw taken;
    if (statSync(join(this.#home, LOG_FILE)).size !== departure.bytes)
      throw new Refusal(
        "conflict",
        `The copy in ${this.#home} was written to after it left. Rename that folder, to keep it.`,
      );
  }

  async #requireModel(): Promise<void> {
    const { settings, sources } = readConfig(this.#site, this.#staged, { workspace: this.#workspace });
    if (settings.model === null || settings.model === "tour") return;
    try {
      await tryModel(resolveModel(settings.model, sources), this.#staged);
    } catch (error) {
      throw new Refusal(
        "unavailable",
        `${settings.model} does not answer, and keys do not travel. ${messageOf(error)}`,
      );
    }
  }

  async #requireMode(mode: ApprovalMode): Promise<void> {
    await requireMode({ site: this.#site }, this.#staged, mode).catch((error) => {
      throw new Refusal("unavailable", `The approval mode ${mode} cannot be had. ${messageOf(error)}`);
    });
  }

  /**
   * A queued prompt names its uploads by their whole paths. No reply or call is under way at a move, but the word that
   * one has ended may be in the progress file alone, which stays.
   */
  #settleSaved(): void {
    const file = join(this.#staged, SAVED_FILE);
    if (!existsSync(file)) return;
    const saved: { queue: QueuedPrompt[] } = JSON.parse(`${readBytes(file)}`);
    const { folder, workspace } = this.#offer;
    const renamed = (path: string): string => {
      for (const [old, now] of [
        [workspace, this.#workspace],
        [folder, this.#home],
      ] as const)
        if (path.startsWith(`${old}/`)) return now + path.slice(old.length);
      return path;
    };
    const queue = saved.queue.map((prompt) => ({
      ...prompt,
      files: prompt.files?.map(renamed),
      leftOut: prompt.leftOut?.map(renamed),
    }));
    replaceFile(file, `${JSON.stringify({ ...saved, queue, reply: null, running: null, alongside: undefined })}\n`);
  }
}
