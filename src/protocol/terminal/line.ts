import type { Link } from "../link.ts";
import { messageOf } from "../refusal.ts";
import { type Frame, LARGEST_SIZE, MOST_TYPED, type Size } from "./frame.ts";

/** Ctrl+], as in telnet. */
export const LEAVE_KEY = "\x1d";
const FRAME_MS = 16;
/** A terminal that ends this soon after Enter or Ctrl+D was ended by its user. */
const OWN_ENDING_MS = 1500;

export interface LineEvents {
  /** The frame, the problem or the ending has changed. */
  changed(): void;
  /** The keyboard goes back to the conversation. */
  leave(): void;
}

/** A view's line to one terminal in its host: pictures come, and keys go, each once and in order. */
export class TerminalLine {
  frame: Frame | null = null;
  /** Why the last keys did not arrive, or why the terminal is gone. */
  problem: string | null = null;
  hasEnded = false;
  readonly #link: Link;
  readonly #terminal: string;
  readonly #events: LineEvents;
  readonly #unsent: string[] = [];
  #size: Size;
  #back = 0;
  /** Only the latest watch goes on. */
  #watches = 0;
  #isSending = false;
  #enteredAt = 0;

  constructor(link: Link, terminal: string, size: Size, events: LineEvents) {
    this.#link = link;
    this.#terminal = terminal;
    this.#events = events;
    this.#size = allowed(size);
    void this.#watch(this.#size);
  }

  resize(wanted: Size): void {
    const size = allowed(wanted);
    if (size.columns === this.#size.columns && size.rows === this.#size.rows) return;
    this.#size = size;
    void this.#watch(size);
  }

  /** Up into the scrollback, or down with a negative count. */
  scroll(lines: number): void {
    const back = Math.max(0, this.#back + lines);
    if (back === this.#back) return;
    this.#back = back;
    void this.#watch();
  }

  /** Takes one key, a word or a paste, as a terminal sends it. */
  type(keys: string): void {
    // The rest of a password must not land in the composer, so an ended terminal takes keys up to Enter.
    if (keys === LEAVE_KEY || (this.hasEnded && keys === "\r")) this.#events.leave();
    else if (!this.hasEnded) this.#queue(keys);
  }

  /** Keys that are on their way still arrive. */
  close(): void {
    this.#watches++;
  }

  #queue(keys: string): void {
    const isTooLong = keys.length > MOST_TYPED;
    this.#tell(isTooLong ? `That paste was not sent: the limit is ${MOST_TYPED} characters.` : null);
    if (isTooLong) return;
    this.#enteredAt = /[\r\n\x04]$/.test(keys) ? Date.now() : 0;
    this.scroll(-this.#back);
    const last = this.#unsent.at(-1);
    if (last !== undefined && last.length + keys.length <= MOST_TYPED) this.#unsent.splice(-1, 1, last + keys);
    else this.#unsent.push(keys);
    if (!this.#isSending) void this.#send();
  }

  async #send(): Promise<void> {
    this.#isSending = true;
    try {
      for (let keys = this.#unsent.shift(); keys !== undefined; keys = this.#unsent.shift())
        await this.#link.request("terminal/type", { terminal: this.#terminal, keys, size: this.#size });
    } catch (error) {
      // Later keys would mean something else without these.
      this.#unsent.length = 0;
      if (!this.hasEnded) this.#tell(messageOf(error));
    }
    this.#isSending = false;
  }

  async #watch(newSize?: Size): Promise<void> {
    const watch = ++this.#watches;
    for (let size = newSize; watch === this.#watches && !this.hasEnded; size = undefined) {
      try {
        const request = { terminal: this.#terminal, back: this.#back, shown: size ? undefined : this.frame?.id, size };
        const frame = await this.#link.request("terminal/watch", request);
        if (watch !== this.#watches) return;
        this.frame = frame ?? this.frame;
        this.#back = this.frame?.back ?? 0;
        if (frame) this.#events.changed();
        await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
      } catch (error) {
        if (watch !== this.#watches) return;
        this.hasEnded = true;
        if (Date.now() - this.#enteredAt < OWN_ENDING_MS) this.#events.leave();
        else this.#tell(messageOf(error));
      }
    }
  }

  #tell(problem: string | null): void {
    if (problem === null && this.problem === null) return;
    this.problem = problem;
    this.#events.changed();
  }
}

function allowed({ columns, rows }: Size): Size {
  const within = (count: number, most: number): number => Math.max(1, Math.min(count, most));
  return { columns: within(columns, LARGEST_SIZE.columns), rows: within(rows, LARGEST_SIZE.rows) };
}
