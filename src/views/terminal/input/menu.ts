import type { Link } from "../../../protocol/link.ts";
import { mentionAtEnd } from "../../../protocol/named-files.ts";
import type { Completions } from "../../../protocol/outcome.ts";
import type { Key } from "../device/keyboard.ts";
import type { Line } from "../text/line.ts";
import type { Composer } from "./composer.ts";
import { listLines, moved } from "./dialog.ts";

/** Completions for what is typed. None is selected until the user moves, so Enter runs what was typed. */
export class Menu {
  readonly #link: Link;
  readonly #composer: Composer;
  #offer: (Completions & { typed: string }) | null = null;
  #selected = -1;

  constructor(link: Link, composer: Composer) {
    this.#link = link;
    this.#composer = composer;
  }

  get isOpen(): boolean {
    return this.#offer !== null && this.#composer.text !== "";
  }

  close(): void {
    this.#offer = null;
    this.#selected = -1;
  }

  lines(width: number, rows: number): Line[] {
    if (!this.#offer || !this.isOpen) return [];
    const entries = this.#offer.items.map(({ value, label = value, summary }) => ({ label, summary }));
    return listLines(entries, this.#selected, width, rows);
  }

  /** Asks the host. Returns whether the answer still fits what is typed. */
  async refresh(): Promise<boolean> {
    const typed = this.#typed();
    this.#selected = -1;
    if (this.#link.status.kind !== "live") return false;
    const found = await this.#link.request("input/complete", { text: typed }).catch(() => null);
    if (typed !== this.#typed()) return false;
    this.#offer = found?.items.length ? { ...found, typed } : null;
    return true;
  }

  /** Tab: takes the selected or only completion, else what all share, else the best match for an `@`, else moves into the list. */
  async complete(): Promise<void> {
    const wasShown = this.#isCurrent();
    if (!wasShown && !(await this.refresh())) return;
    const offer = this.#offer;
    if (!offer) return;
    const values = offer.items.map(({ value }) => value);
    const chosen = values.length === 1 ? values[0] : values[this.#selected];
    const word = offer.typed.slice(offer.from);
    const shared = values.reduce(sharedStart);
    if (chosen !== undefined) this.#take(chosen);
    else if (shared.length > word.length && shared.startsWith(word)) {
      this.#put(shared);
      this.#offer = { ...offer, typed: this.#typed() };
    } else if (wasShown && values[0] && mentionAtEnd(offer.typed)) this.#take(values[0]);
    else if (wasShown) this.#selected = 0;
  }

  /** Returns whether the key was the menu's. Enter on a selected command or argument goes on to send it. */
  handle(key: Key): boolean {
    if (!this.#offer || !this.#isCurrent() || key.name === "tab") return false;
    const next = moved(this.#selected, this.#offer.items.length, key);
    const chosen = this.#offer.items[this.#selected];
    if (next !== null) this.#selected = next;
    if (key.name !== "enter" || !chosen) return next !== null;
    this.#put(chosen.value);
    return !this.#composer.holdsCommand || chosen.value.endsWith("/");
  }

  #isCurrent(): boolean {
    return this.#offer?.typed === this.#typed();
  }

  #typed(): string {
    const { text, cursor } = this.#composer.editor;
    return text.slice(0, cursor);
  }

  #take(value: string): void {
    this.#put(value.endsWith("/") ? value : `${value} `);
  }

  #put(value: string): void {
    const { editor } = this.#composer;
    editor.replace(this.#offer?.from ?? editor.cursor, editor.cursor, value);
    this.close();
    this.#composer.changed();
  }
}

function sharedStart(a: string, b: string): string {
  const differing = [...a].findIndex((character, at) => character !== [...b][at]);
  return differing < 0 ? a : [...a].slice(0, differing).join("");
}
