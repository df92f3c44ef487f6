import { existsSync, rmSync } from "node:fs";
import { type ServerRecord, serverRecordFile } from "../client/server-record.ts";
import { openRuntime, type Places } from "../config/places.ts";
import { replaceFile } from "../config/write.ts";
import { isRefusal, messageOf } from "../protocol/refusal.ts";
import { FolderLock } from "../store/lock.ts";

const CHECK_EVERY_MS = 3000;

/** Of the servers of one logs folder, terminals use the one that holds the runtime folder's lock. */
export class RecordKeeper {
  readonly #places: Places;
  #lock: FolderLock | null = null;
  #timer: NodeJS.Timeout | undefined;

  constructor(places: Places) {
    this.#places = places;
  }

  /** Returns whether this server is the one. */
  claim(): boolean {
    const folder = openRuntime(this.#places);
    try {
      if (this.#lock) this.#lock.renew(folder);
      else this.#lock = new FolderLock(folder);
    } catch (error) {
      if (!isRefusal(error, "locked")) throw error;
      this.#lock = null;
    }
    return this.#lock !== null;
  }

  /** Writes the record now or when the other server ends, and again if a cleaner of temporary files removes it. */
  keep(record: ServerRecord): void {
    let written = false;
    const write = (): void => {
      const file = serverRecordFile(this.#places);
      const ours = this.claim();
      if (ours && !(written && existsSync(file))) replaceFile(file, JSON.stringify(record));
      written = ours;
    };
    let lastFailure = "";
    const tryToWrite = (): void => {
      try {
        write();
      } catch (error) {
        if (messageOf(error) !== lastFailure) console.error(messageOf(error));
        lastFailure = messageOf(error);
      }
    };
    // The user's own server is of use with no record, as on a full disk. One that a terminal started is not.
    if (record.onDemand) write();
    else tryToWrite();
    this.#timer = setInterval(tryToWrite, CHECK_EVERY_MS);
  }

  /** The lock goes with the process, so whoever waits for it knows that the port is free too. */
  withdraw(): void {
    clearInterval(this.#timer);
    if (this.#lock) rmSync(serverRecordFile(this.#places), { force: true });
  }
}
