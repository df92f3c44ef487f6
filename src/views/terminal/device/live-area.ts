import { type Line, lineWidth } from "../text/line.ts";
import { paint } from "../text/palette.ts";
import type { Terminal } from "./terminal.ts";

export interface Cursor {
  row: number;
  column: number;
}

/** Lines that fit the width, with the cursor among them or hidden. */
export interface Frame {
  lines: Line[];
  cursor: Cursor | null;
}

/** Shown at once, by terminals that can, and with no cursor darting about. */
export const atOnce = (drawing: string, cursor: Cursor | null): string =>
  `\x1b[?2026h\x1b[?25l${drawing}${cursor ? "\x1b[?25h" : ""}\x1b[?2026l`;

/** Appends to the terminal's scrollback, and redraws only a few lines beneath it. */
export class LiveArea {
  readonly #terminal: Terminal;
  #shown: { painted: string; width: number }[] = [];
  #cursor: Cursor = { row: 0, column: 0 };
  #columns: number;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.#columns = terminal.columns;
  }

  draw(appended: Line[], { lines, cursor }: Frame): void {
    const { palette, columns, rows } = this.#terminal;
    const dropped = Math.max(0, lines.length - rows);
    const next = lines.slice(dropped).map((line) => ({ painted: paint(line, palette), width: lineWidth(line) }));
    if (next.length === 0) next.push({ painted: "", width: 0 });
    const target = { row: Math.max(0, cursor ? cursor.row - dropped : next.length - 1), column: cursor?.column ?? 0 };

    let row = this.#cursor.row;
    let drawing = "";
    const goTo = (wanted: number): void => {
      drawing += wanted < row ? `\r\x1b[${row - wanted}A` : `\r${"\n".repeat(wanted - row)}`;
      row = wanted;
    };
    if (appended.length > 0 || columns !== this.#columns || this.#shown.length === 0) {
      row = this.#rowAfterReflow(columns);
      goTo(0);
      // Erasing all from the top left corner would make tmux copy the live lines into its scrollback.
      drawing += `\x1b[K\x1b[C\x1b[J\r${appended.map((line) => `${paint(line, palette)}\r\n`).join("")}`;
      this.#shown = [];
    }
    for (const [at, { painted }] of next.entries()) {
      const before = this.#shown[at]?.painted;
      if (painted === before) continue;
      goTo(at);
      // Where the terminal thinks a character wider than we do, the line must still take one row.
      drawing += `\x1b[?7l\x1b[K${painted}\x1b[?7h`;
    }
    if (this.#shown.length > next.length) {
      goTo(next.length);
      drawing += "\x1b[J";
    }
    if (drawing === "" && target.row === row && target.column === this.#cursor.column) return;
    goTo(target.row);
    if (target.column > 0) drawing += `\x1b[${target.column}C`;
    this.#terminal.write(atOnce(drawing, cursor));
    this.#shown = next;
    this.#cursor = target;
    this.#columns = columns;
  }

  /** Takes the live lines away, and leaves the cursor where they began. */
  erase(appended: Line[] = []): void {
    this.draw(appended, { lines: [], cursor: { row: 0, column: 0 } });
    this.#shown = [];
  }

  clearScreen(): void {
    this.erase();
    this.#terminal.write("\x1b[H\x1b[2J");
  }

  /** A terminal that has become narrower has wrapped the live lines. */
  #rowAfterReflow(columns: number): number {
    const { row, column } = this.#cursor;
    if (columns >= this.#columns) return row;
    const above = this.#shown.slice(0, row).reduce((sum, { width }) => sum + (Math.ceil(width / columns) || 1), 0);
    return above + Math.floor(column / columns);
  }
}
