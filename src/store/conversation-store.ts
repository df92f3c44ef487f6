import { cpSync, existsSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { child } from "../config/paths.ts";
import { hostFiles, type Places } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { makeFolder, removeUnfinished, replaceFile, syncFolder, writing } from "../config/write.ts";
import type { Message } from "../protocol/message.ts";
import { idsOf } from "../protocol/message-ids.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import { keepCopy, saveUpload } from "./attachments.ts";
import {
  type ChatChanges,
  configFile,
  patchChatConfig,
  readChatConfig,
  saveChatKeys,
  updateChatConfig,
} from "./chat-config.ts";
import { stampOf } from "./disk.ts";
import { HeldFile } from "./held.ts";
import { faultOfId, folderOf, LOG_FILE } from "./ids.ts";
import { LEDGER_FILE, ledgerOfFork, readLedger, UNFINISHED_FILE } from "./ledger.ts";
import { FolderLock } from "./lock.ts";
import { LogFile, type OutsideChange } from "./log-file.ts";
import { PROGRESS_FILE } from "./progress.ts";
import { REPLACED_FOLDER } from "./read.ts";
import { SAVED_FILE, type Saved, SavedFile } from "./saved.ts";
import type { Tail } from "./tail.ts";

/** What a fork from an earlier message takes along, and what no fork does. */
const PARTIAL_FORK = ["config.toml", "files", "attachments", "workspace"];
const NEVER_FORKED = [".lock", LOG_FILE, SAVED_FILE, PROGRESS_FILE, UNFINISHED_FILE];
const WRITTEN_FOLDERS = [".", "branches", REPLACED_FOLDER, "files", "attachments"];

/** A conversation's folder, held under its lock. There is no other way to write to one. */
export class ConversationStore {
  /** Both follow a rename of the folder. */
  id: string;
  folder: string;
  onRenamed: (from: string) => void = () => {};
  /** All of a log is parsed, of which `tail` had only the end. */
  onParsed: () => void = () => {};
  readonly held = new HeldFile(() => hostFiles(this.#places, this.id).held);
  readonly #places: Places;
  readonly #notify: (text: string) => void;
  readonly #lock: FolderLock;
  readonly #log: LogFile;
  readonly #saved: SavedFile;
  /** `config.toml` as last seen. Were it lost with the folder, the allowed hosts would silently be all hosts. */
  #config: { stamp: string; bytes: Buffer } | null = null;
  #toldGone = false;

  /** Makes the folder if need be. If another program holds the lock, it refuses, having written nothing. */
  constructor(places: Places, id: string, notify: (text: string) => void) {
    this.id = id;
    this.folder = folderOf(places, id);
    this.#places = places;
    this.#notify = notify;
    this.#saved = new SavedFile(this.folder);
    makeFolder(this.folder);
    this.#lock = new FolderLock(this.folder);
    try {
      for (const part of WRITTEN_FOLDERS) removeUnfinished(child(this.folder, part));
      this.#log = new LogFile(this.folder, notify, () => this.onParsed());
      this.#rememberConfig();
    } catch (error) {
      this.#lock.release();
      throw error;
    }
  }

  get messages(): readonly Message[] {
    return this.#log.messages;
  }

  /** Stands for `messages` until all of those are parsed. */
  get tail(): Tail | undefined {
    return this.#log.tail;
  }

  /** Parses the rest of a long log, while the host goes on answering. To ask for `messages` does it at once. */
  async parseRest(): Promise<void> {
    for (; this.tail && !this.closed; await breathe()) this.#log.parseMore();
  }

  get revision(): string {
    return this.#log.revision;
  }

  get closed(): boolean {
    return this.#lock.released;
  }

  /** Checks that the lock and the log are still this process's. If not, `messages` is brought up to date. */
  reconcile(): OutsideChange {
    this.#holdLock();
    this.#rememberConfig();
    return this.#log.reconcile();
  }

  append(message: Message): Message {
    this.#holdLock();
    const stored = this.#log.append(message);
    this.#saved.settle(this.messages);
    return stored;
  }

  rewrite(messages: Message[], reason: "undo" | "edit"): void {
    this.#holdLock();
    this.#log.rewrite(messages, reason);
    this.#saved.settle(this.messages);
  }

  updateConfig(changes: ChatChanges): void {
    this.#holdLock();
    updateChatConfig(this.#places, this.folder, changes);
    this.#rememberConfig();
  }

  patchConfig(patch: Params<"config/patch">): void {
    this.#holdLock();
    patchChatConfig(this.#places, this.folder, patch);
    this.#rememberConfig();
  }

  loadSaved(): Saved {
    return this.#saved.load(() => this.messages, this.#notify);
  }

  save(saved: Saved): void {
    this.#holdLock();
    this.#saved.save(saved, this.messages);
  }

  /** Tidies what a turn has saved, unless the folder is no longer this process's. */
  foldSaved(): void {
    if (this.#lock.isIn(this.folder)) this.#saved.fold(this.messages);
  }

  attach(path: string): string {
    this.#holdLock();
    return keepCopy(this.folder, path);
  }

  saveUpload(name: string, bytes: Buffer): string {
    this.#holdLock();
    return saveUpload(this.folder, name, bytes);
  }

  /** The copy appears whole or not at all. `after` is the last message that it gets. */
  fork(id: string, after?: number, title?: string): void {
    this.followFolder();
    const target = folderOf(this.#places, id);
    if (existsSync(target)) throw new Refusal("conflict", `There is a conversation named ${id} already.`);
    const names = readdirSync(this.folder).filter((name) =>
      after === undefined ? !NEVER_FORKED.includes(name) : PARTIAL_FORK.includes(name),
    );
    writing(target, () => {
      // Names that begin with "tmp" are left out of listings.
      const copy = mkdtempSync(join(this.#places.logs, "tmp-fork-"));
      try {
        // With no filter, Node 24 copies in native code, which does not keep the modes of folders.
        const exactly = { recursive: true, verbatimSymlinks: true, filter: (): boolean => true };
        for (const name of names) cpSync(join(this.folder, name), join(copy, name), exactly);
        replaceFile(
          join(copy, LOG_FILE),
          this.#log.bytesOf(this.messages.slice(0, after === undefined ? undefined : after + 1)),
        );
        const entries = after === undefined ? [] : readLedger(this.folder);
        if (after !== undefined && entries.length > 0)
          replaceFile(
            join(copy, LEDGER_FILE),
            ledgerOfFork(entries, after + 1, new Set(idsOf(this.messages, after + 1))),
          );
        const ownsWorkspace = readChatConfig(this.#places, this.folder).workspace === join(this.folder, "workspace");
        if (ownsWorkspace) saveChatKeys(this.#places, copy, { workspace: join(target, "workspace") });
        if (title) saveChatKeys(this.#places, copy, { name: title });
        renameSync(copy, target);
        syncFolder(this.#places.logs);
      } finally {
        rmSync(copy, { recursive: true, force: true });
      }
    });
  }

  remove(): void {
    this.#holdLock();
    writing(this.folder, () => rmSync(this.folder, { recursive: true, force: true }));
    this.held.clear();
  }

  close(): void {
    if (!this.closed) this.held.close();
    this.#lock.release();
  }

  /**
   * A folder that was renamed among the logs is known by the lock in it, and the conversation takes its name. One that
   * was moved elsewhere is a copy from then on, and is unlocked. Nothing is written under the old name here, since the
   * user may be about to move the folder back.
   */
  followFolder(): void {
    if (this.closed || this.#lock.isIn(this.folder)) return;
    const renamed = this.#lock.isLinked ? this.#nameOfLockedFolder() : undefined;
    if (renamed !== undefined) {
      this.#takeName(renamed);
      return;
    }
    this.#lock.letGo();
    if (this.#toldGone || existsSync(this.folder)) return;
    this.#toldGone = true;
    this.#notify(
      `The folder ${this.folder} was moved or deleted. The conversation is still live, so its log and settings will ` +
        "be written there again. /delete removes it for good.",
    );
  }

  #nameOfLockedFolder(): string | undefined {
    const { logs } = this.#places;
    const entries = existsSync(logs) ? readdirSync(logs, { withFileTypes: true }) : [];
    return entries.find(
      (entry) => entry.isDirectory() && !faultOfId(entry.name) && this.#lock.isIn(join(logs, entry.name)),
    )?.name;
  }

  #takeName(id: string): void {
    const { id: from, folder: left } = this;
    this.id = id;
    this.folder = folderOf(this.#places, id);
    this.#log.movedTo(this.folder);
    this.#saved.movedTo(this.folder);
    this.onRenamed(from);
    if (readChatConfig(this.#places, this.folder).workspace === join(left, "workspace"))
      this.updateConfig({ workspace: join(this.folder, "workspace") });
  }

  #holdLock(): void {
    if (this.#lock.isIn(this.folder)) return;
    this.followFolder();
    if (!this.#lock.renew(this.folder)) return;
    if (!this.#toldGone)
      this.#notify("Another program removed or replaced the lock file, so the lock was taken again.");
    this.#toldGone = false;
    try {
      if (this.#config && !existsSync(configFile(this.folder)))
        replaceFile(configFile(this.folder), this.#config.bytes);
      this.#log.restore();
      this.#saved.restore(this.messages);
    } catch (error) {
      // The next write then begins the restoring again.
      this.#lock.letGo();
      throw error;
    }
  }

  #rememberConfig(): void {
    const file = configFile(this.folder);
    const stamp = stampOf(file);
    if (stamp !== this.#config?.stamp) this.#config = existsSync(file) ? { stamp, bytes: readBytes(file) } : null;
  }
}
