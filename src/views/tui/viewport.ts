import type { Item } from "../terminal/feed.ts";
import type { Line } from "../terminal/text/line.ts";
import type { Block, Transcript } from "./transcript.ts";

interface Place {
  position: number;
  /** A line of the item at that position. */
  offset: number;
}

export interface ViewRow {
  line: Line;
  item: Item;
}

const heightOf = (block: Block): number => block.reduce((sum, { length }) => sum + length, 0);

/** The part of the transcript that is on the screen. It follows the end, or stays on the line that is being read. */
export class Viewport {
  height = 1;
  readonly #transcript: Transcript;
  /** The top line. Its item is known by key, since older pages arrive before it. */
  #anchor: (Place & Pick<Item, "key" | "index">) | null = null;

  constructor(transcript: Transcript) {
    this.#transcript = transcript;
  }

  get follows(): boolean {
    return this.#anchor === null;
  }

  /** Whether fewer than two screens of what is loaded lie above. */
  get isNearTop(): boolean {
    const { position, offset } = this.#moved(this.#top(), -2 * this.height);
    return position === 0 && offset === 0;
  }

  follow(): void {
    this.#anchor = null;
  }

  /** Keeps the top line where it is, as before an item opens. */
  pin(): void {
    this.#setAnchor(this.#top());
  }

  scroll(lines: number): void {
    this.#setAnchor(this.#moved(this.#top(), lines));
  }

  /** Puts a line of an item a little below the top. */
  reveal(position: number, offset = 0): void {
    this.#setAnchor(this.#moved({ position, offset }, -Math.floor(this.height / 3)));
  }

  rows(): ViewRow[] {
    const top = this.#top();
    const rows = this.#rowsFrom(top, this.height + 1);
    if (rows.length > this.height || this.follows) return rows.slice(0, this.height);
    this.follow();
    return this.rows();
  }

  #rowsFrom({ position, offset }: Place, most: number): ViewRow[] {
    const rows: ViewRow[] = [];
    let skipped = offset;
    for (let at = position; at < this.#transcript.length && rows.length < most; at++) {
      const item = this.#transcript.at(at) as Item;
      for (const part of this.#transcript.block(at)) {
        for (const line of part.slice(skipped, skipped + most - rows.length)) rows.push({ line, item });
        skipped = Math.max(0, skipped - part.length);
      }
    }
    return rows;
  }

  #top(): Place {
    const transcript = this.#transcript;
    const anchor = this.#anchor;
    if (!anchor) return this.#moved({ position: transcript.length, offset: 0 }, -this.height);
    if (transcript.at(anchor.position)?.key !== anchor.key) {
      const same = transcript.findLast(({ key }) => key === anchor.key);
      anchor.position = Math.max(0, same >= 0 ? same : transcript.findLast(({ index }) => index <= anchor.index));
    }
    const last = Math.max(0, heightOf(transcript.block(anchor.position)) - 1);
    return { position: anchor.position, offset: Math.min(anchor.offset, last) };
  }

  #moved(from: Place, lines: number): Place {
    const height = (position: number): number => heightOf(this.#transcript.block(position));
    let { position } = from;
    let offset = from.offset + lines;
    while (offset < 0 && position > 0) offset += height(--position);
    while (position < this.#transcript.length - 1 && offset >= height(position)) offset -= height(position++);
    return { position, offset: Math.max(0, offset) };
  }

  #setAnchor(place: Place): void {
    const item = this.#transcript.at(place.position);
    this.#anchor = item ? { ...place, key: item.key, index: item.index } : null;
  }
}
