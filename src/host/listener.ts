import { once } from "node:events";
import { existsSync, lstatSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname } from "node:path";
import { hostFiles, hostRecordFile, type Places } from "../config/places.ts";
import { removeFile, writing } from "../config/write.ts";
import type { Watch } from "./folder-watch.ts";

/** A host's socket and record. Both are made again if a cleaner of temporary files sweeps them away. */
export class Listener {
  readonly #places: Places;
  readonly #watch: Watch;
  #conversation: string;
  #onSocket: (socket: Socket) => void = () => {};
  #server: Server | null = null;
  #stopWatching: () => void = () => {};
  #mending: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(places: Places, conversation: string, watch: Watch) {
    this.#places = places;
    this.#watch = watch;
    this.#conversation = conversation;
  }

  /** Call it before trying the lock: the record tells a view that waits for the lock that one of ours holds it. */
  writeRecord(): string {
    const record = hostRecordFile(this.#places, process.pid);
    const text = JSON.stringify({ pid: process.pid, conversation: this.#conversation });
    try {
      if (!statSync(record, { throwIfNoEntry: false })?.size) writeFileSync(record, text);
    } catch {
      // On a full disk the socket alone serves a view that knows the name. Each connection brings another try.
    }
    return record;
  }

  /** Only the lock's holder may call this, since it replaces whatever socket is there. */
  async listen(onSocket: (socket: Socket) => void): Promise<void> {
    const { socket } = hostFiles(this.#places, this.#conversation);
    this.#onSocket = onSocket;
    this.#server?.close();
    if (lstatSync(socket, { throwIfNoEntry: false })) rmSync(socket, { force: true });
    this.#server = createServer((connected) => {
      this.writeRecord();
      onSocket(connected);
    }).listen(socket);
    const record = this.writeRecord();

    this.#stopWatching();
    const mend = (): void => {
      if (dirname(socket) === this.#places.runtime && existsSync(socket) && existsSync(record)) return;
      clearTimeout(this.#mending);
      this.#mending = setTimeout(() => this.listen(onSocket).catch(console.error), 50);
    };
    this.#stopWatching = this.#watch(dirname(socket), mend);
    await once(this.#server, "listening");
  }

  /** Answers to the new name alone from now on. Connections that are open stay. */
  rename(conversation: string): void {
    const { socket: _, ...before } = hostFiles(this.#places, this.#conversation);
    const after = hostFiles(this.#places, conversation);
    this.#conversation = conversation;
    for (const [kind, file] of Object.entries(before) as [keyof typeof before, string][]) {
      if (existsSync(file)) writing(file, () => renameSync(file, after[kind]));
    }
    this.removeRecord();
    if (!this.#stopped) this.listen(this.#onSocket).catch(console.error);
  }

  stopListening(): void {
    this.#stopped = true;
    clearTimeout(this.#mending);
    this.#stopWatching();
    this.#server?.close();
  }

  removeRecord(): void {
    removeFile(hostRecordFile(this.#places, process.pid));
  }
}
