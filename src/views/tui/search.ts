import type { Key } from "../terminal/device/keyboard.ts";
import type { Item } from "../terminal/feed.ts";
import type { Close, Dialog, Panel } from "../terminal/input/dialog.ts";
import { Editor } from "../terminal/input/editor.ts";
import type { Stage } from "../terminal/stage.ts";
import { clip, type Line, plainText, restyled, sliceLine, span } from "../terminal/text/line.ts";
import type { Transcript } from "./transcript.ts";
import type { Viewport } from "./viewport.ts";

export interface Searched {
  stage: Stage;
  transcript: Transcript;
  viewport: Viewport;
  /** Brings the transcript up to date with the link. */
  refresh(): void;
}

/** Searches the whole log through the host, from the latest message back, and pages in as far as a match. */
export class Search implements Dialog {
  readonly #searched: Searched;
  readonly #close: Close<never>;
  readonly #editor = new Editor();
  #matches: number[] | null = null;
  #at = 0;
  #request = 0;

  constructor(searched: Searched, close: Close<never>) {
    this.#searched = searched;
    this.#close = close;
  }

  panel(width: number): Panel {
    const count = this.#matches?.length;
    const place = count
      ? `Message ${this.#at + 1} of ${count} · Enter older · ↓ newer · `
      : count === 0
        ? "No match · "
        : "";
    return {
      options: [clip([span(`${place}Esc closes`, "dim")], width)],
      field: { editor: this.#editor, mark: "Find: " },
    };
  }

  handle(key: Key): boolean {
    const step = ["enter", "up", "ctrl+f"].includes(key.name) ? 1 : key.name === "down" ? -1 : 0;
    const before = this.#editor.text;
    if (step !== 0 && before === "") this.#close(null);
    else if (step !== 0 && this.#matches?.length) {
      this.#at = (this.#at + step + this.#matches.length) % this.#matches.length;
      this.#run((isCurrent) => this.#reveal(isCurrent));
    } else if (step === 0 && !this.#editor.handle(key)) return false;
    if (this.#editor.text !== before) this.#run((isCurrent) => this.#find(isCurrent));
    return true;
  }

  closed(): void {
    this.#request++;
  }

  /** A line with each match in it marked. */
  marked(line: Line): Line {
    const sought = this.#editor.text.toLowerCase();
    const text = plainText(line).toLowerCase();
    const parts: Line[] = [];
    let from = 0;
    for (let at = sought ? text.indexOf(sought) : -1; at >= 0; at = text.indexOf(sought, from)) {
      parts.push(sliceLine(line, from, at), restyled(sliceLine(line, at, at + sought.length), "inverse"));
      from = at + sought.length;
    }
    return [...parts, sliceLine(line, from)].flat();
  }

  #run(work: (isCurrent: () => boolean) => Promise<void>): void {
    const request = ++this.#request;
    // A lost host has its own line, and the next key searches again.
    void work(() => request === this.#request)
      .catch(() => {})
      .then(this.#searched.stage.redraw);
  }

  async #find(isCurrent: () => boolean): Promise<void> {
    const query = this.#editor.text;
    this.#matches = null;
    if (query === "") return;
    const found = await this.#searched.stage.link.request("history/search", { query });
    if (!isCurrent()) return;
    this.#matches = found.reverse();
    this.#at = 0;
    await this.#reveal(isCurrent);
  }

  async #reveal(isCurrent: () => boolean): Promise<void> {
    const { stage, transcript, viewport, refresh } = this.#searched;
    const index = this.#matches?.[this.#at];
    if (index === undefined) return;
    while (stage.link.state.history.start > index && isCurrent()) await stage.link.loadOlder();
    if (!isCurrent()) return;
    transcript.clearBefore(0);
    refresh();

    const belongs = (item: Item): boolean =>
      item.index === index || (item.kind === "tool" && item.result?.index === index);
    const last = transcript.findLast(belongs);
    const sought = this.#editor.text.toLowerCase();
    // A match that is wrapped has one of its halves on one line.
    const halves = [sought.slice(0, sought.length / 2), sought.slice(sought.length / 2)].map((half) => half.trim());
    for (const part of [sought, ...halves].filter(Boolean)) {
      for (let position = last; position >= 0 && belongs(transcript.at(position) as Item); position--) {
        const offset = this.#unfoldTo(position, part);
        if (offset >= 0) return viewport.reveal(position, offset);
      }
    }
    if (last >= 0) viewport.reveal(last);
  }

  /** The first line of an item that holds a text, or -1. The item is opened if only that shows the text. */
  #unfoldTo(position: number, text: string): number {
    const { transcript } = this.#searched;
    const item = transcript.at(position) as Item;
    const find = (): number =>
      transcript
        .block(position)
        .flat()
        .findIndex((line) => plainText(line).toLowerCase().includes(text));
    if (find() >= 0 || transcript.isOpen(item)) return find();
    transcript.toggle(item);
    if (find() < 0) transcript.toggle(item);
    return find();
  }
}
