import { hang, type Layout, type Line, linesOf, plainLines, span } from "../text/line.ts";
import { Highlighter } from "./highlight.ts";
import { proseLines, tableBlockLines } from "./prose.ts";

const FENCE = /^([ \t]*)(`{3,}(?=[^`]*$)|~{3,})[ \t]*(\S*)/;
/** A longer line or table is drawn in pieces, so that what is drawn again for each token stays small. */
const LONGEST_LINE = 8000;
const LONGEST_TABLE = { rows: 200, characters: 40_000 };

interface Fence {
  marker: string;
  indent: number;
  highlighter: Highlighter;
}

/**
 * Draws Markdown as it grows. A line that has ended is drawn once and never changes, which is what an append-only
 * screen needs, and what keeps the work linear. The result does not depend on how the text was cut.
 */
export class MarkdownStream {
  /** A screen that has no more use for these may take them out. */
  readonly settled: Line[] = [];
  hasSettled = false;
  /** The end of the text, which may yet be drawn otherwise. */
  open: Line[] = [];
  readonly #layout: Layout;
  #text = "";
  /** The start of the text, that `settled` was drawn from. */
  #source = "";
  #ended = false;
  #fence: Fence | null = null;
  #table: string[] = [];
  #gap = false;

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Whether a text goes on from what has been settled. */
  accepts(text: string): boolean {
    // `startsWith` compares a character at a time, and is many times slower.
    return text.slice(0, this.#source.length) === this.#source || text === this.#source.trimEnd();
  }

  /** Whether a text has so far only said again what has been settled, as a second try at a reply may. */
  repeats(text: string): boolean {
    return this.#source.startsWith(text);
  }

  update(text: string, ended: boolean): void {
    if (text === this.#text && ended === this.#ended) return;
    this.#text = text;
    this.#ended = ended;
    let taken = this.#source.length;
    while (taken < text.length) {
      const piece = text.slice(taken, taken + LONGEST_LINE);
      const end = piece.indexOf("\n");
      if (end < 0 && piece.length < LONGEST_LINE && !ended) break;
      const line = end >= 0 ? piece.slice(0, end) : piece.length < LONGEST_LINE ? piece : wholeWords(piece);
      taken += end >= 0 ? end + 1 : line.length;
      this.#take(line.replace(/\r$/, ""));
    }
    if (taken > this.#source.length) this.#source = text.slice(0, taken);
    if (ended) this.#endTable();
    this.open = this.#preview(text.slice(taken).replace(/[\r\ud800-\udbff]$/, ""));
  }

  #take(line: string): void {
    if (this.#fence) {
      if (closes(line, this.#fence.marker)) this.#fence = null;
      else this.#settle(this.#code(this.#fence, line, true));
      this.#gap = this.#fence === null;
      return;
    }
    if (isTableRow(line)) {
      this.#table.push(line);
      const characters = this.#table.reduce((sum, { length }) => sum + length, 0);
      if (this.#table.length === LONGEST_TABLE.rows || characters > LONGEST_TABLE.characters) this.#endTable();
      return;
    }
    this.#endTable();
    const [, indent = "", marker = "", language = ""] = FENCE.exec(line) ?? [];
    if (marker) this.#fence = { marker, indent: indent.length, highlighter: new Highlighter(language) };
    if (marker || line.trim() === "") this.#gap = this.hasSettled;
    else this.#settle(this.#prose(line));
  }

  #preview(rest: string): Line[] {
    const mayBeFence = /^\s*(`{1,2}|~{1,2})?$/.test(rest) || FENCE.test(rest);
    const inTable = !this.#fence && isTableRow(rest);
    const table = inTable ? [...this.#table, rest] : this.#table;
    const lines = table.length > 0 ? this.#tableLines(table) : [];
    if (!mayBeFence && !inTable) {
      lines.push(...(this.#fence ? this.#code(this.#fence, rest, false) : this.#prose(rest)));
    }
    return this.#gap && lines.length > 0 ? [[], ...lines] : lines;
  }

  #code({ indent, highlighter }: Fence, line: string, complete: boolean): Line[] {
    const code = unindented(line, indent);
    const width = this.#layout.soft ? Infinity : this.#layout.width;
    return this.#orPlain([line], () => hang([span("  ")], highlighter.line(code, complete), width, "anywhere"));
  }

  #prose(line: string): Line[] {
    return this.#orPlain([line], () => proseLines(line, this.#layout.width));
  }

  #tableLines(rows: string[]): Line[] {
    return this.#orPlain(rows, () => tableBlockLines(rows, this.#layout.width));
  }

  /** Lines that a parser or a grammar fails on are shown as they were written. */
  #orPlain(source: string[], draw: () => Line[]): Line[] {
    try {
      return draw();
    } catch {
      return plainLines(source.join("\n"), this.#layout.width);
    }
  }

  #endTable(): void {
    if (this.#table.length > 0) this.#settle(this.#tableLines(this.#table.splice(0)));
  }

  #settle(lines: Line[]): void {
    if (this.#gap) this.settled.push([]);
    this.#gap = false;
    for (const line of lines) this.settled.push(line);
    this.hasSettled ||= this.settled.length > 0;
  }
}

const isTableRow = (line: string): boolean => line.trimStart().startsWith("|");

/** Whether a line is the closing fence of a block that `marker` opened. */
function closes(line: string, marker: string): boolean {
  const [whole = "", , found = "", language] = FENCE.exec(line) ?? [];
  return found.startsWith(marker) && language === "" && whole.length === line.length;
}

const unindented = (line: string, most: number): string =>
  line.slice(Math.min(most, line.length - line.trimStart().length));

/** The blocks that are drawn as code. */
export function codeBlocks(text: string): { language: string; code: string }[] {
  const blocks: { marker: string; indent: number; language: string; lines: string[] }[] = [];
  let open: (typeof blocks)[number] | null = null;
  for (const line of linesOf(text)) {
    const [, indent = "", marker = "", language = ""] = FENCE.exec(line) ?? [];
    if (open && closes(line, open.marker)) open = null;
    else if (open) open.lines.push(unindented(line, open.indent));
    else if (marker) {
      open = { marker, indent: indent.length, language, lines: [] };
      blocks.push(open);
    }
  }
  return blocks.map(({ language, lines }) => ({ language, code: lines.join("\n") }));
}

function wholeWords(piece: string): string {
  return piece.slice(0, piece.lastIndexOf(" ") + 1) || piece.replace(/[\ud800-\udbff]$/, "");
}

export function markdownLines(text: string, layout: Layout): Line[] {
  const stream = new MarkdownStream(layout);
  stream.update(text, true);
  return stream.settled;
}
