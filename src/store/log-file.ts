import {
  appendFileSync,
  closeSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  rmSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { child } from "../config/paths.ts";
import { readBytes } from "../config/read.ts";
import { makeEmptyFile, replaceFile, writing } from "../config/write.ts";
import { newId } from "../protocol/id.ts";
import type { Message } from "../protocol/message.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { freePath, stampOf } from "./disk.ts";
import { LOG_FILE } from "./ids.ts";
import { checkMessage, encodeLine, encodeNow } from "./line.ts";
import { piecesIn } from "./pieces.ts";
import { linesIn, type ParsedLog, parseLog, parseLogFile, REPLACED_FOLDER, readLog, revisionOnDisk } from "./read.ts";
import { diffBack } from "./replaced.ts";
import { isTailOf, readTail, type Tail } from "./tail.ts";

export type OutsideChange = "same" | "grew" | "replaced";

interface LogBytes {
  stamp: string;
  bytes: Buffer;
}

const FEED = Buffer.from("\n");
const OPENING_BRACE = 0x7b;
const MOST_LINES_NAMED = 5;
/** A branch, as gptme has it, is a whole log. Of a longer log than this, a rewrite keeps only the lines that it changes. */
const LONGEST_COPIED = 1024 * 1024;

/** `conversation.jsonl`, for the holder of the lock. */
export class LogFile {
  /** New after each rewrite, by this process or another. */
  revision: string;
  #folder: string;
  readonly #notify: (text: string) => void;
  /** The file as this process last left it. */
  #stamp = "";
  #mostBranches: number;
  #messages: Message[] = [];
  /** A long log as it was read at the start: the pieces that `#messages` lacks. */
  #unparsed: { pieces: Iterator<Buffer>; tail: Tail; onParsed(): void } | null = null;

  constructor(folder: string, notify: (text: string) => void, onParsed: () => void) {
    this.#folder = folder;
    this.#notify = notify;
    if (!existsSync(this.#path)) makeEmptyFile(this.#path);
    const read = this.#read();
    const tail = readTail(read.bytes);
    if (tail) {
      this.#unparsed = { pieces: piecesIn(read.bytes), tail, onParsed };
      this.#stamp = read.stamp;
    } else {
      this.#messages = this.#load(read, (error) =>
        notify(`The log has damaged lines, which are left out until they can be set aside. ${messageOf(error)}`),
      );
    }
    this.revision = revisionOnDisk(folder);
    this.#mostBranches = Number.parseInt(this.revision, 10);
  }

  get #path(): string {
    return child(this.#folder, LOG_FILE);
  }

  get messages(): Message[] {
    while (this.#unparsed) this.parseMore();
    return this.#messages;
  }

  parseMore(): void {
    if (!this.#unparsed) return;
    const { pieces, tail, onParsed } = this.#unparsed;
    const next = pieces.next();
    if (next.done) {
      this.#unparsed = null;
      // A request that names a message by a wrong id is then refused.
      if (!isTailOf(this.#messages, tail)) this.revision = newId();
      onParsed();
      return;
    }
    const { messages, damaged } = parseLog(next.value);
    this.#messages.push(...messages);
    // The next `reconcile` then sets the damage aside.
    if (damaged.length > 0) this.#stamp = "";
  }

  /** Stands for `messages` until all of those are parsed. */
  get tail(): Tail | undefined {
    return this.#unparsed?.tail;
  }

  movedTo(folder: string): void {
    this.#folder = folder;
  }

  /** One whole line, synced, or nothing. Its cost does not depend on the log's length. */
  append(message: Message): Message {
    checkMessage(message);
    const { line, stored } = encodeNow(message);
    writing(this.#path, () => {
      const known = this.#isAsLeft();
      const descriptor = openSync(this.#path, "a+", 0o600);
      const { size } = fstatSync(descriptor);
      try {
        const last = Buffer.from(FEED);
        if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
        appendFileSync(descriptor, last.equals(FEED) ? line : `\n${line}`);
        fdatasyncSync(descriptor);
      } catch (error) {
        ftruncateSync(descriptor, size);
        throw error;
      } finally {
        closeSync(descriptor);
        // Another program's write must still be there to notice.
        if (known) this.#stamp = this.#currentStamp();
      }
    });
    this.messages.push(stored);
    return stored;
  }

  /** Keeps what it replaces, then changes the log at once. */
  rewrite(messages: Message[], reason: "undo" | "edit"): void {
    const before = readBytes(this.#path);
    const isLong = before.length > LONGEST_COPIED;
    const freeDiff = (): string => freePath(join(this.#folder, REPLACED_FOLDER), (count) => `${count}.diff`);
    const cut = isLong ? this.#cutFor(messages, before) : null;
    if (cut === null) {
      const bytes = this.#bytesFrom(before, messages);
      if (isLong) replaceFile(freeDiff(), diffBack(bytes, before));
      else replaceFile(this.#freeBranch(reason), before);
      replaceFile(this.#path, bytes);
    } else {
      replaceFile(freeDiff(), diffBack(Buffer.alloc(0), before.subarray(cut), messages.length));
      this.#cutTo(cut);
    }
    this.#stamp = this.#currentStamp();
    this.#messages = [...messages];
    this.#revise();
  }

  /** The length of the log's bytes that holds just these messages, if they are its first and it has no blank line. */
  #cutFor(messages: Message[], bytes: Buffer): number | null {
    const all = this.messages;
    if (!this.#isAsLeft() || messages.some((message, at) => message !== all[at])) return null;
    const starts = [0];
    for (let feed = bytes.indexOf(0x0a); feed >= 0; feed = bytes.indexOf(0x0a, feed + 1)) starts.push(feed + 1);
    return starts[all.length] === bytes.length ? (starts[messages.length] ?? null) : null;
  }

  #cutTo(length: number): void {
    writing(this.#path, () => {
      const descriptor = openSync(this.#path, "r+");
      try {
        ftruncateSync(descriptor, length);
        fdatasyncSync(descriptor);
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /** A log of these messages, in which those that are unchanged keep their very bytes. */
  bytesOf(messages: readonly Message[]): Buffer {
    return this.#bytesFrom(readBytes(this.#path), messages);
  }

  #bytesFrom(log: Buffer, messages: readonly Message[]): Buffer {
    // Damage has been set aside, so each line is blank or the next message.
    const lines = [...linesIn(log)].filter((line) => line.includes(OPENING_BRACE));
    if (lines.length !== this.messages.length) this.#stamp = "";
    if (!this.#isAsLeft()) throw new Refusal("conflict", "Another program has just changed the log. Try again.");
    const kept = new Map(this.messages.map((message, index) => [message, lines[index]]));
    return joinLines(messages.map((message) => kept.get(message) ?? Buffer.from(encodeLine(message).trimEnd())));
  }

  /** Notices another program's write. A log that only grew is adopted; otherwise this side is saved as a branch. */
  reconcile(): OutsideChange {
    // First, since parsing the rest may find damage.
    const ours = this.messages;
    if (this.#isAsLeft()) return "same";
    if (this.restore()) return "same";
    const theirs = this.#load(this.#read());
    if (ours.every((message, index) => isSame(message, theirs[index]))) {
      this.#messages = [...ours, ...theirs.slice(ours.length)];
      return theirs.length > ours.length ? "grew" : "same";
    }
    // Until this side is safe, the difference must be noticed again.
    const stamp = this.#stamp;
    this.#stamp = "";
    const branch = this.#freeBranch("conflict");
    replaceFile(branch, ours.map(encodeLine).join(""));
    this.#stamp = stamp;
    this.#messages = theirs;
    this.#revise();
    this.#notify(
      `Another program rewrote the log. The conversation goes on from its version; the one before is in ${branch}.`,
    );
    return "replaced";
  }

  /** Writes the log again if it is gone or empty. Returns whether it did. */
  restore(): boolean {
    const size = statSync(this.#path, { throwIfNoEntry: false })?.size;
    if (size !== undefined && (size > 0 || this.messages.length === 0)) return false;
    replaceFile(this.#path, this.messages.map(encodeLine).join(""));
    this.#stamp = this.#currentStamp();
    this.#notify("Another program removed or emptied the log, so it was written again.");
    return true;
  }

  #revise(): void {
    const onDisk = revisionOnDisk(this.#folder);
    // If the user has cleared out the branches, their count could repeat an earlier revision.
    this.revision = Number.parseInt(onDisk, 10) <= this.#mostBranches ? newId() : onDisk;
    this.#mostBranches = Math.max(this.#mostBranches, Number.parseInt(onDisk, 10));
  }

  #read(): LogBytes {
    // Taken first, so that a write during the read is noticed next time.
    const stamp = this.#currentStamp();
    return { stamp, bytes: readBytes(this.#path) };
  }

  /** With `onUnmended`, a log whose damage cannot be set aside is read all the same, and `reconcile` tries again. */
  #load({ stamp, bytes }: LogBytes, onUnmended?: (error: unknown) => void): Message[] {
    const log = parseLogFile(this.#path, bytes);
    try {
      if (log.damaged.length > 0) this.#setAside(log);
      this.#stamp = log.damaged.length > 0 ? this.#currentStamp() : stamp;
    } catch (error) {
      if (!onUnmended) throw error;
      onUnmended(error);
    }
    return log.messages;
  }

  /** gptme cannot open a log with some kinds of damage, so the bytes leave it, for a file of their own. */
  #setAside({ lines, damaged }: ParsedLog): void {
    const aside = freePath(this.#folder, (count) => `damaged-${count}.txt`);
    replaceFile(aside, joinLines(damaged.map(({ bytes }) => bytes)));
    try {
      replaceFile(this.#path, joinLines(lines));
    } catch (error) {
      // Or each try on a nearly full disk would leave another copy.
      if (readLog(this.#folder).damaged.length > 0) rmSync(aside);
      throw error;
    }
    const named = damaged.slice(0, MOST_LINES_NAMED).map(({ line, fault }) => `line ${line} (${fault})`);
    const more = damaged.length > named.length ? ` and ${damaged.length - named.length} more` : "";
    this.#notify(`The log was damaged at ${named.join(", ")}${more}. Those bytes are set aside in ${aside}.`);
  }

  #freeBranch(reason: string): string {
    return freePath(join(this.#folder, "branches"), (count) => `main-${reason}-${count}.jsonl`);
  }

  #isAsLeft(): boolean {
    return this.#currentStamp() === this.#stamp;
  }

  #currentStamp(): string {
    return stampOf(this.#path);
  }
}

/** gptme writes every line afresh, in its own spelling, so bytes cannot be compared. */
function isSame(ours: Message, theirs: Message | undefined): boolean {
  if (ours.role !== theirs?.role || ours.content !== theirs.content) return false;
  return (
    !ours.hide === !theirs.hide && !ours.pinned === !theirs.pinned && `${ours.files ?? ""}` === `${theirs.files ?? ""}`
  );
}

function joinLines(lines: Buffer[]): Buffer {
  return Buffer.concat(lines.flatMap((line) => [line, FEED]));
}
