import { closeSync, mkdirSync, openSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../protocol/id.ts";
import { messageOf } from "../protocol/refusal.ts";
import { inMegabytes } from "./text.ts";

const MB = 1024 * 1024;
const FILE_LIMIT = 128 * MB;
const FOLDER_LIMIT = 256 * MB;
const PREFIX = "segue-";

/** How many bytes of a long output the model gets, from each end. */
export interface Kept {
  head: number;
  tail: number;
}

export const KEPT: Kept = { head: 6_000, tail: 14_000 };

/** A tool's output, in fixed memory: its head and tail, and all of it in a file once it is longer than those. */
export class Capture {
  readonly #folder: string;
  readonly #kept: Kept;
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);
  #size = 0;
  #file: { path: string; descriptor: number } | null = null;
  #trouble: string | null = null;
  #ended = false;

  constructor(folder: string, kept: Kept = KEPT) {
    this.#folder = folder;
    this.#kept = kept;
  }

  write(bytes: Buffer): void {
    if (this.#ended) return;
    const { head, tail } = this.#kept;
    if (this.#size + bytes.length > head + tail) this.#store(bytes);
    this.#size += bytes.length;
    const room = head - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, bytes.subarray(0, room)]);
    const end = bytes.subarray(room).subarray(-tail);
    this.#tail = end.length === tail ? end : Buffer.concat([this.#tail, end]).subarray(-tail);
  }

  end(): void {
    if (this.#file && !this.#ended) closeSync(this.#file.descriptor);
    this.#ended = true;
  }

  text(): string {
    if (this.#size === this.#head.length + this.#tail.length) return Buffer.concat([this.#head, this.#tail]).toString();
    // Cut at line ends where one is near, and else between characters.
    const headEnd = this.#head.lastIndexOf("\n") + 1;
    const tailStart = this.#tail.indexOf("\n") + 1;
    const head = this.#head.subarray(0, headEnd > this.#head.length / 2 ? headEnd : undefined);
    const tail = this.#tail.subarray(tailStart < this.#tail.length / 2 ? tailStart : 0);
    const gap = `[${this.#size - head.length - tail.length} of ${this.#size} bytes left out. ${this.#whereabouts()}]`;
    return [head.toString().replace(/[\n\ufffd]$/, ""), gap, tail.toString().replace(/^\ufffd{1,3}/, "")].join("\n");
  }

  #whereabouts(): string {
    if (this.#trouble) return `They could not be saved: ${this.#trouble}`;
    return `${this.#size > FILE_LIMIT ? `The first ${inMegabytes(FILE_LIMIT)} are` : "All of it is"} in ${this.#file?.path}`;
  }

  #store(bytes: Buffer): void {
    if (this.#trouble || this.#size >= FILE_LIMIT) return;
    try {
      if (!this.#file) {
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        removeOldest(this.#folder);
        const path = join(this.#folder, `${PREFIX}${newId()}.txt`);
        this.#file = { path, descriptor: openSync(path, "wx", 0o600) };
        writeFileSync(this.#file.descriptor, Buffer.concat([this.#head, this.#tail]));
      }
      writeFileSync(this.#file.descriptor, bytes.subarray(0, FILE_LIMIT - this.#size));
    } catch (error) {
      this.#trouble = messageOf(error);
    }
  }
}

/** gptme keeps files of its own in this folder. They stay. */
function removeOldest(folder: string): void {
  const newestFirst = readdirSync(folder)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let total = 0;
  for (const { path, stats } of newestFirst) {
    total += stats.size;
    if (total > FOLDER_LIMIT) rmSync(path);
  }
}
