import type { Key } from "../device/keyboard.ts";
import { clusters, fittingLength, rowStarts, textWidth } from "../text/width.ts";
import { type Fold, foldedOffset, foldedText, foldsAfter, foldsKept, unfoldedOffset } from "./folds.ts";

interface RowSpan {
  start: number;
  end: number;
}

const KEPT_UNDOS = 100;
/** How far from the cursor a character, a word or a row's start is looked for. */
const REACH = 4096;
const isWordPart = (character = ""): boolean => /[\p{L}\p{N}\p{M}_\ud800-\udfff]/u.test(character);
const isNotSpace = (character = ""): boolean => /\S/.test(character);

/** Text with a cursor, and readline's keys. It keeps what it is given exactly, tabs and all. */
export class Editor {
  text = "";
  cursor = 0;
  /** Keys treat a fold as one character. */
  folds: readonly Fold[] = [];
  #width = 78;
  #lastKey = "";
  readonly #undos: Pick<Editor, "text" | "cursor" | "folds">[] = [];

  constructor(text = "") {
    this.text = text;
    this.cursor = text.length;
  }

  set(text: string, folds: readonly Fold[] = foldsKept(this.folds, this.text, text)): void {
    this.replace(0, this.text.length, text);
    this.folds = folds;
  }

  /** Folds the `length` characters before the cursor. */
  fold(length: number, label: string): void {
    const fold = { start: this.cursor - length, end: this.cursor, label };
    this.folds = [...this.folds, fold].sort((a, b) => a.start - b.start);
  }

  /** Opens the fold before the cursor, and returns whether there was one. */
  unfold(): boolean {
    const { length } = this.folds;
    this.folds = this.folds.filter(({ end }) => end !== this.cursor);
    return this.folds.length < length;
  }

  /** This as it is drawn at a width, with each fold's label in its place. */
  shown(width: number = this.#width): Editor {
    const shown = new Editor(foldedText(this.folds, this.text));
    shown.cursor = foldedOffset(this.folds, this.cursor);
    shown.#width = this.#width = width;
    return shown;
  }

  replace(from: number, to: number, text: string, joinsLastChange = false): void {
    const { cursor, folds } = this;
    if (!joinsLastChange && this.#undos.push({ text: this.text, cursor, folds }) > KEPT_UNDOS) this.#undos.shift();
    this.folds = foldsAfter(folds, from, to, text.length);
    this.text = this.text.slice(0, from) + text + this.text.slice(to);
    this.cursor = from + text.length;
  }

  /** Returns whether the key meant something here. Up and Down do not, at the first and the last row. */
  handle({ name, text }: Key): boolean {
    const { cursor } = this;
    const repeats = name === this.#lastKey;
    this.#lastKey = name;
    const shown = this.shown();
    const inText = (offset: number | null): number | null =>
      offset === null ? null : unfoldedOffset(this.folds, offset, offset > shown.cursor);
    const target = inText(shown.#motion(name));
    const erased = inText(shown.#erasure(name));
    if (name === "text" || name === "paste") this.replace(cursor, cursor, text, repeats && name === "text");
    else if (["alt+enter", "shift+enter", "ctrl+j"].includes(name)) this.replace(cursor, cursor, "\n");
    else if (name === "ctrl+-") Object.assign(this, this.#undos.pop());
    else if (erased !== null) this.replace(Math.min(cursor, erased), Math.max(cursor, erased), "", repeats);
    else if (target !== null) this.cursor = target;
    else return false;
    return true;
  }

  /** At least `most` rows on each side of the cursor, where there are any; `at` is the cursor's. */
  rowsAround(most: number): { rows: RowSpan[]; at: number } {
    const { text, cursor } = this;
    // A window that moves in steps keeps the rows of one huge line from shifting with each key.
    const floor = Math.max(0, Math.floor(cursor / REACH) - 1) * REACH;
    const near = text.slice(floor, cursor + REACH);
    const before = near.slice(0, cursor - floor).split("\n");
    let offset = cursor - before.slice(-most - 1).join("\n").length;
    const rows: RowSpan[] = [];
    for (const line of near.slice(offset - floor).split("\n", 2 * most + 1)) {
      const starts = rowStarts(line, this.#width, "words");
      rows.push(
        ...starts.map((start, row) => ({ start: offset + start, end: offset + (starts[row + 1] ?? line.length) })),
      );
      offset += line.length + 1;
    }
    return { rows, at: rows.findLastIndex(({ start }) => start <= cursor) };
  }

  #motion(name: string): number | null {
    switch (name) {
      case "left":
      case "ctrl+b":
        return this.#previous();
      case "right":
      case "ctrl+f":
        return this.#next();
      case "alt+left":
      case "ctrl+left":
      case "alt+b":
        return this.#wordEdge(-1, isWordPart);
      case "alt+right":
      case "ctrl+right":
      case "alt+f":
        return this.#wordEdge(1, isWordPart);
      case "home":
      case "ctrl+a":
        return this.#lineStart();
      case "end":
      case "ctrl+e":
        return this.#lineEnd();
      case "up":
        return this.#rowAway(-1);
      case "down":
        return this.#rowAway(1);
      default:
        return null;
    }
  }

  /** The other end of what a key erases. */
  #erasure(name: string): number | null {
    switch (name) {
      case "backspace":
        return this.#previous();
      case "delete":
      case "ctrl+d":
        return this.#next();
      case "ctrl+w":
        return this.#wordEdge(-1, isNotSpace);
      case "alt+backspace":
        return this.#wordEdge(-1, isWordPart);
      case "alt+d":
        return this.#wordEdge(1, isWordPart);
      case "ctrl+u":
        return Math.min(this.#lineStart(), this.#previous());
      case "ctrl+k":
        return Math.max(this.#lineEnd(), this.#next());
      default:
        return null;
    }
  }

  #previous(): number {
    const last = [...clusters(this.text.slice(Math.max(0, this.cursor - 64), this.cursor))].at(-1) ?? "";
    return this.cursor - last.length;
  }

  #next(): number {
    const [first = ""] = clusters(this.text.slice(this.cursor, this.cursor + 64));
    return this.cursor + first.length;
  }

  #lineStart(): number {
    return this.cursor === 0 ? 0 : this.text.lastIndexOf("\n", this.cursor - 1) + 1;
  }

  #lineEnd(): number {
    const end = this.text.indexOf("\n", this.cursor);
    return end < 0 ? this.text.length : end;
  }

  #wordEdge(step: 1 | -1, belongs: (character?: string) => boolean): number {
    let at = this.cursor;
    const ahead = (): string | undefined => this.text[step < 0 ? at - 1 : at];
    while (ahead() !== undefined && !belongs(ahead())) at += step;
    while (belongs(ahead())) at += step;
    return at;
  }

  #rowAway(step: 1 | -1): number | null {
    const { rows, at } = this.rowsAround(1);
    const row = rows[at + step];
    if (!row) return null;
    const column = textWidth(this.text.slice(rows[at]?.start, this.cursor));
    const content = this.text.slice(row.start, row.end);
    // The end of a wrapped row is the start of the next.
    const isWrapped = rows[at + step + 1]?.start === row.end;
    return row.start + fittingLength(content, Math.min(column, textWidth(content) - (isWrapped ? 1 : 0)));
  }
}
