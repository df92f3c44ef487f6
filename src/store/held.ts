import { closeSync, constants, existsSync, openSync, renameSync, writeFileSync } from "node:fs";
import { readBytes } from "../config/read.ts";
import { removeFile } from "../config/write.ts";
import { newId } from "../protocol/id.ts";
import type { Message } from "../protocol/message.ts";
import { decodeLine, encodeLine } from "./line.ts";
import { markOf } from "./saved.ts";

const RESERVED_BYTES = 256 * 1024;

/**
 * The messages that the log's disk refused, for the next host: the log's mark, their lines, and an empty line. The file
 * is in the runtime folder, which may be on that same disk, so its room is taken beforehand and written over in place.
 */
export class HeldFile {
  readonly #path: () => string;
  #inUse = false;
  #reserved = false;

  constructor(path: () => string) {
    this.#path = path;
  }

  reserve(): void {
    if (!this.#inUse) this.#reserved ||= attempt(() => this.#write("\n".repeat(RESERVED_BYTES)));
  }

  /** `mark` is that of the log that they follow. Returns whether all of them were written. */
  keep(mark: string, messages: Message[]): boolean {
    this.#inUse = true;
    return attempt(() => this.#write(`${mark}\n${messages.map(encodeLine).join("")}\n`));
  }

  /** Those that the log still lacks. If it has gone on in another way, they have no place in it, and are set aside. */
  load(readLog: () => readonly Message[], notify: (text: string) => void): Message[] {
    const path = this.#path();
    const [text = ""] = existsSync(path) ? readBytes(path).toString().split("\n\n", 1) : [];
    const [mark = "", ...lines] = text.split("\n");
    const held = lines.map(decodeLine).filter((line) => typeof line !== "string");
    if (held.length === 0) return [];
    const log = readLog();
    const count = Number.parseInt(mark, 10);
    const written = log.slice(count, count + held.length);
    const fits = written.every(({ role, content }, at) => role === held[at]?.role && content === held[at].content);
    if (fits && mark === markOf(log.slice(0, count))) {
      this.#inUse = true;
      if (written.length === held.length) this.clear();
      return held.slice(written.length);
    }
    const aside = `${path}-${newId()}.txt`;
    renameSync(path, aside);
    notify(`The disk once refused some messages, and the log has gone on without them. They are in ${aside}.`);
    return [];
  }

  /** Whatever was held is in the log now. Left here, it would come back when an undo restores the log that it followed. */
  settle(): void {
    if (this.#inUse) this.clear();
  }

  clear(): void {
    this.#inUse = false;
    this.#reserved = false;
    attempt(() => removeFile(this.#path()));
  }

  close(): void {
    if (this.#reserved && !this.#inUse) this.clear();
  }

  #write(text: string): void {
    const descriptor = openSync(this.#path(), constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      writeFileSync(descriptor, text);
    } finally {
      closeSync(descriptor);
    }
  }
}

/** The host's memory holds the messages too, so a failure here is no reason to stop. */
function attempt(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}
