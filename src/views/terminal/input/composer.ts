import type { InputHistory } from "../../../client/input-history.ts";
import { DraftSync } from "../../../protocol/draft.ts";
import type { Link } from "../../../protocol/link.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import type { Key } from "../device/keyboard.ts";
import { Editor } from "./editor.ts";
import { type Fold, pasteLabel } from "./folds.ts";

/** After this long without a key, the user is no longer typing. */
const PAUSE_MS = 1500;

/** What the user is writing: its text, its share in the conversation's draft, and the way back through earlier input. */
export class Composer {
  readonly editor = new Editor();
  /** When text last came from elsewhere. */
  arrivedAt = 0;
  readonly #link: Link;
  readonly #history: InputHistory;
  readonly #onChange: () => void;
  #draft: DraftSync | null = null;
  #typedAt = 0;
  #lastSent = "";
  /** The last entry is what was in the composer when the user began to go back. */
  #recall: { entries: string[]; at: number; folds: readonly Fold[] } | null = null;

  constructor(link: Link, history: InputHistory, onChange: () => void) {
    this.#link = link;
    this.#history = history;
    this.#onChange = onChange;
    this.share();
  }

  get text(): string {
    return this.editor.text;
  }

  get isTyping(): boolean {
    return this.text !== "" && Date.now() - this.#typedAt < PAUSE_MS;
  }

  get holdsCommand(): boolean {
    return this.text === "/" || isCommand(this.text);
  }

  get isRecalling(): boolean {
    return this.#recall !== null;
  }

  /** Begins to follow the conversation's draft, and to write it. */
  share(): void {
    this.#draft ??= new DraftSync(this.#link, {
      read: () => this.text,
      write: (text) => {
        this.editor.set(text);
        this.arrivedAt = Date.now();
        this.#onChange();
      },
    });
  }

  /** Resolves once the host has what was typed. */
  async flush(): Promise<void> {
    await this.#draft?.flush();
  }

  /** Leaves the text to the draft, where another view goes on with it. */
  unshare(): void {
    this.#draft?.stop();
    this.#draft = null;
    this.editor.set("");
  }

  handle(key: Key): boolean {
    const before = this.text;
    if (!this.editor.handle(key)) return this.#goThroughHistory(key);
    const label = key.name === "paste" ? pasteLabel(key.text) : null;
    if (label) this.editor.fold(key.text.length, label);
    this.#typedAt = Date.now();
    if (this.text !== before) this.changed();
    return true;
  }

  insert(text: string): void {
    this.editor.replace(this.editor.cursor, this.editor.cursor, text);
    this.#typedAt = Date.now();
    this.changed();
  }

  set(text: string): void {
    this.editor.set(text);
    this.changed();
  }

  /** Call after a change to the editor that the user made. */
  changed(): void {
    this.#recall = null;
    this.#draft?.typed();
    this.#onChange();
  }

  /** Text that could not be sent comes back, ahead of what has been typed since. */
  giveBack(text: string): void {
    this.set(this.text === "" ? text : `${text}\n${this.text}`);
  }

  take(): string {
    const { text } = this;
    this.set("");
    return text;
  }

  /** The draft that `take` took this text from. */
  draftOf(text: string): string | undefined {
    return this.#draft?.idOf(text);
  }

  remember(text: string): void {
    if (text !== this.#lastSent) this.#history.add(text);
    this.#lastSent = text;
  }

  /** Each entry once, the latest first. */
  earlier(): string[] {
    return [...new Set(this.#history.read().reverse())];
  }

  #goThroughHistory({ name }: Key): boolean {
    const step = name === "up" || name === "ctrl+p" ? -1 : name === "down" || name === "ctrl+n" ? 1 : 0;
    if (step === 0 || (step > 0 && !this.#recall)) return false;
    const entries = this.#recall?.entries ?? [...this.earlier().reverse(), this.text];
    const at = Math.max(0, (this.#recall?.at ?? entries.length - 1) + step);
    const { folds } = this.#recall ?? this.editor;
    this.#recall = at < entries.length - 1 ? { entries, at, folds } : null;
    // The draft stays what was typed until the recalled text is changed or sent.
    this.editor.set(entries[at] ?? "", this.#recall ? [] : folds);
    this.#typedAt = Date.now();
    return true;
  }
}
