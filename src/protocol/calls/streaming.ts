import { type Reading, type Segment, splitStreaming } from "./split.ts";

/** A shorter reply is split afresh each time. */
const LONG = 8000;
/** The input of a long native call is read again when it has grown by this share, which keeps the whole work linear. */
const CALL_GROWTH = 1 / 16;
/** Any look at a text that has grown copies all of it, so within a very long call a far smaller share waits too. */
const UNSEEN_GROWTH = 1 / 8000;
/** Whatever might begin, end or change the meaning of a call, a code block or reasoning. */
const MARKUP = /(^|\n)(```|~~~|@)|<\/?think/;

/** Splits a reply as it grows, and reads again only what the new text could change. */
export class StreamingSplitter {
  #text = "";
  #reading: Reading | undefined;
  #segments: Segment[] = [];
  /** How much of the text the segments were split from. */
  #length = 0;
  readonly #shortest: number;

  constructor(shortest = LONG) {
    this.#shortest = shortest;
  }

  split(text: string, reading: Reading): Segment[] {
    const known = this.#text.length;
    const added = text.length - known;
    if (this.#endsInNativeCall() && reading === this.#reading && added > 0 && added < known * UNSEEN_GROWTH)
      return this.#segments;
    const goesOn = known > this.#shortest && reading === this.#reading && text.slice(0, known) === this.#text;
    const segments = goesOn ? this.#extended(text) : null;
    this.#text = text;
    if (segments) return segments;
    this.#reading = reading;
    this.#length = text.length;
    this.#segments = splitStreaming(text, reading);
    return this.#segments;
  }

  #endsInNativeCall(): boolean {
    const last = this.#segments.at(-1);
    return last?.kind === "call" && last.call.form === "native";
  }

  #extended(text: string): Segment[] | null {
    const last = this.#segments.at(-1);
    if (this.#endsInNativeCall()) {
      // What follows a native call begins on a new line.
      const isSameCall = !text.includes("\n", this.#length - 1);
      return isSameCall && text.length - this.#length < this.#length * CALL_GROWTH ? this.#segments : null;
    }
    // An XML tag may run over any number of lines.
    if (last?.kind !== "text" || this.#reading?.toolFormat === "xml") return null;
    const end = text.slice(0, this.#length).trimEnd().length;
    const start = end - last.text.length;
    // A fence is read in the light of the line after it, and a tag may be only begun.
    const from = lineStart(text, lineStart(text, this.#text.trimEnd().length) - 1);
    if (from <= start || text.slice(start, end) !== last.text || MARKUP.test(text.slice(from))) return null;
    return this.#segments.with(-1, { kind: "text", text: text.slice(start).trimEnd() });
  }
}

function lineStart(text: string, at: number): number {
  return text.lastIndexOf("\n", at - 1) + 1;
}
