import { cpSync, existsSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../config/places.ts";
import { makeFolder, removeUnfinished, replaceFile, syncFolder, writing } from "../config/write.ts";
import type { Message } from "../protocol/message.ts";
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
import { readBytes } from "./disk.ts";
import { folderOf, LOG_FILE } from "./ids.ts";
import { FolderLock } from "./lock.ts";
import { LogFile, type OutsideChange } from "./log-file.ts";
import { SAVED_FILE, type Saved, SavedFile } from "./saved.ts";

/** What a fork from an earlier message takes along, and what no fork does. */
const PARTIAL_FORK = ["config.toml", "files", "attachments", "workspace"];
const NEVER_FORKED = [".lock", LOG_FILE, SAVED_FILE];
const WRITTEN_FOLDERS = [".", "branches", "files", "attachments"];

/** A conversation's folder, held under its lock. There is no other way to write to one. */
export class ConversationStore {
  readonly id: string;
  readonly folder: string;
  readonly #places: Places;
  readonly #notify: (text: string) => void;
  readonly #lock: FolderLock;
  readonly #log: LogFile;
  readonly #saved: SavedFile;
  /** `config.toml` as last seen. Were it lost with the folder, the allowed hosts would silently be all hosts. */
  #config: Buffer | null = null;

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
      for (const part of WRITTEN_FOLDERS) removeUnfinished(join(this.folder, part));
      this.#log = new LogFile(this.folder, notify);
      this.#rememberConfig();
    } catch (error) {
      this.#lock.release();
      throw error;
    }
  }

  get messages(): readonly Message[] {
    return this.#log.messages;
  }

  get revision(): string {
    return this.#log.revision;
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
    return this.#saved.load(this.messages, this.#notify);
  }

  save(saved: Saved): void {
    this.#holdLock();
    this.#saved.save(saved, this.messages);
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
  }

  close(): void {
    this.#lock.release();
  }

  #holdLock(): void {
    makeFolder(this.folder);
    if (!this.#lock.renew()) return;
    this.#notify("Another program removed or replaced the lock file, so the lock was taken again.");
    if (this.#config && !existsSync(configFile(this.folder))) replaceFile(configFile(this.folder), this.#config);
  }

  #rememberConfig(): void {
    this.#config = existsSync(configFile(this.folder)) ? readBytes(configFile(this.folder)) : null;
  }
}
