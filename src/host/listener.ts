import { once } from "node:events";
import { existsSync, type FSWatcher, rmSync, watch, writeFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname } from "node:path";
import { hostFiles, hostRecordFile, type Places } from "../config/places.ts";

/** A host's socket and record. Both are made again if a cleaner of temporary files sweeps them away. */
export class Listener {
  readonly #places: Places;
  readonly #conversation: string;
  #server: Server | null = null;
  #watcher: FSWatcher | null = null;
  #mending: NodeJS.Timeout | undefined;

  /** The record is written at once: it tells a view that waits for the lock that one of ours holds it. */
  constructor(places: Places, conversation: string) {
    this.#places = places;
    this.#conversation = conversation;
    this.#writeRecord();
  }

  /** Only the lock's holder may call this, since it replaces whatever socket is there. */
  async listen(onSocket: (socket: Socket) => void): Promise<void> {
    const { socket } = hostFiles(this.#places, this.#conversation);
    this.#server?.close();
    rmSync(socket, { force: true });
    this.#server = createServer(onSocket).listen(socket);
    await once(this.#server, "listening");
    const record = this.#writeRecord();

    this.#watcher?.close();
    const mend = (): void => {
      if (dirname(socket) === this.#places.runtime && existsSync(socket) && existsSync(record)) return;
      clearTimeout(this.#mending);
      this.#mending = setTimeout(() => this.listen(onSocket).catch(console.error), 50);
    };
    try {
      this.#watcher = watch(this.#places.runtime, mend).on("error", mend);
    } catch (error) {
      // The user has run out of watches. The host works without one.
      console.error(error);
    }
  }

  stopListening(): void {
    clearTimeout(this.#mending);
    this.#watcher?.close();
    this.#server?.close();
  }

  removeRecord(): void {
    rmSync(hostRecordFile(this.#places, process.pid), { force: true });
  }

  #writeRecord(): string {
    const record = hostRecordFile(this.#places, process.pid);
    if (!existsSync(record))
      writeFileSync(record, JSON.stringify({ pid: process.pid, conversation: this.#conversation }));
    return record;
  }
}
