import { atOnce, type Cursor } from "../terminal/device/live-area.ts";
import type { Terminal } from "../terminal/device/terminal.ts";
import { type Line, lineWidth } from "../terminal/text/line.ts";
import { paint } from "../terminal/text/palette.ts";

export interface ScreenRow {
  line: Line;
  /** This row is the rest of the full row above. The terminal does the wrapping, so a selection copies both as one line. */
  continues?: boolean;
}

/** Draws the full screen, writing only the rows that have changed. */
export class Painter {
  readonly #terminal: Terminal;
  #shown: string[] = [];
  #size = "";
  #cursor = "";

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  forget(): void {
    this.#shown = [];
  }

  draw(rows: ScreenRow[], cursor: Cursor | null): void {
    const { palette, columns, rows: height } = this.#terminal;
    if (this.#size !== `${columns}x${height}`) this.forget();
    this.#size = `${columns}x${height}`;
    const painted = rows.map(({ line }) => paint(line, palette));
    let drawing = "";
    for (let at = 0, end = 1; at < rows.length; at = end++) {
      while (rows[end]?.continues) end++;
      const group = painted.slice(at, end);
      if (group.every((text, offset) => text === this.#shown[at + offset])) continue;
      const isShort = group.length > 1 && lineWidth(rows[end - 1]?.line ?? []) < columns;
      const text = group.length > 1 ? `\x1b[?7h${group.join("")}${isShort ? "\x1b[K" : ""}\x1b[?7l` : group[0];
      drawing += `\x1b[${at + 1}H\x1b[2K${text}`;
    }
    const placing = cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H` : "";
    if (drawing === "" && placing === this.#cursor) return;
    this.#terminal.write(atOnce(`\x1b[?7l${drawing}\x1b[?7h${placing}`, cursor));
    this.#shown = painted;
    this.#cursor = placing;
  }
}
