import type { Readable, Writable } from "node:stream";
import { type LineChannel, lineChannel } from "../../protocol/lines.ts";

const BEAT_MS = 1000;

export interface WireOptions {
  /** The wire is cut after this many seconds in which nothing came. */
  patience: number;
  onCut(wasSilent: boolean): void;
}

interface End {
  onText(text: string): void;
  onClose(): void;
  onPause(paused: boolean): void;
}

/** A channel whose other end can ask this one to hold back. */
export interface WireChannel extends LineChannel {
  onPause(listener: (paused: boolean) => void): void;
}

/**
 * Many channels on one pair of streams. A line is a channel's number, a mark and a text: a space for data, `.` for
 * the end, `-` and `+` to pause and resume. An empty line is a heartbeat.
 */
export class Wire {
  readonly #lines: LineChannel;
  readonly #ends = new Map<number, End>();
  #isCut = false;

  constructor(input: Readable, output: Writable, { patience, onCut }: WireOptions) {
    let quiet = 0;
    const cut = (): void => {
      if (this.#isCut) return;
      this.#isCut = true;
      clearInterval(beat);
      onCut(quiet >= patience);
      for (const number of [...this.#ends.keys()]) this.#end(number);
    };
    // Ticks are counted and not time, since a process that was suspended has not read yet what came meanwhile.
    const beat = setInterval(() => (++quiet >= patience ? cut() : this.#lines.send("")), BEAT_MS);
    output.on("error", () => {});
    this.#lines = lineChannel({
      get writable() {
        return output.writable;
      },
      write: (text) => output.write(text),
      destroySoon: () => output.end(),
      setEncoding: (encoding) => input.setEncoding(encoding),
      destroy: () => input.destroy(),
      pause: () => input.pause(),
      resume: () => input.resume(),
      on: (event: string, listener: (text: string) => void) => input.on(event, listener),
    });
    input.on("end", cut).on("data", () => {
      quiet = 0;
    });
    this.#lines.listen((line) => this.#receive(line), cut);
  }

  get channels(): number {
    return this.#ends.size;
  }

  channel(number: number): WireChannel {
    const send = (rest: string): void => {
      if (this.#ends.get(number) === end) this.#lines.send(`${number}${rest}`);
    };
    const early: string[] = [];
    const end: End = { onText: (text) => void early.push(text), onClose: () => {}, onPause: () => {} };
    let isPaused = false;
    const setPaused = (paused: boolean): void => {
      if (paused !== isPaused) send(paused ? "-" : "+");
      isPaused = paused;
    };
    if (!this.#isCut) this.#ends.set(number, end);
    return {
      send: (text) => send(` ${text}`),
      close: () => {
        send(".");
        queueMicrotask(() => this.#end(number));
      },
      pause: () => setPaused(true),
      resume: () => setPaused(false),
      onPause: (onPause) => void Object.assign(end, { onPause }),
      listen: (onText, onClose) => {
        Object.assign(end, { onText, onClose });
        queueMicrotask(() => {
          for (const text of early.splice(0)) onText(text);
        });
        if (!this.#ends.has(number)) queueMicrotask(onClose);
      },
    };
  }

  close(): void {
    this.#lines.close();
  }

  #receive(line: string): void {
    const [head = "", digits, mark] = /^(\d+)(.)/.exec(line) ?? [];
    const end = this.#ends.get(Number(digits));
    if (mark === " ") end?.onText(line.slice(head.length));
    else if (mark === ".") this.#end(Number(digits));
    else end?.onPause(mark === "-");
  }

  #end(number: number): void {
    const end = this.#ends.get(number);
    this.#ends.delete(number);
    end?.onClose();
  }
}
