import type { Cursor } from "../terminal/device/live-area.ts";
import { clip, type Line, lineWidth, plainText } from "../terminal/text/line.ts";

/**
 * Drawing with no escape codes, for TERM=dumb and for output that is piped. One live line is kept up to date with
 * carriage returns and spaces, on whichever of standard output and standard error is a terminal.
 */
export class PlainArea {
  readonly #terminal = [process.stdout, process.stderr].find(({ isTTY }) => isTTY);
  #shown = "";
  #width = 0;
  #column = 0;

  /** `asked` is for the person at the terminal, and stays out of a pipe. */
  draw(appended: Line[], asked: Line[], live: Line, { column }: Pick<Cursor, "column">): void {
    if (appended.length + asked.length > 0) this.#setLive([], 0);
    if (appended.length > 0) process.stdout.write(textOf(appended));
    if (asked.length > 0) (this.#terminal ?? process.stderr).write(textOf(asked));
    this.#setLive(clip(live, (this.#terminal?.columns || 80) - 1), column);
  }

  #setLive(line: Line, column: number): void {
    const text = plainText(line);
    const width = lineWidth(line);
    if (text === this.#shown && column === this.#column) return;
    const grows = text.startsWith(this.#shown) && this.#column === this.#width;
    const drawing = grows ? text.slice(this.#shown.length) : `\r${" ".repeat(this.#width)}\r${text}`;
    this.#terminal?.write(drawing + "\b".repeat(Math.max(0, width - column)));
    this.#shown = text;
    this.#width = width;
    this.#column = Math.min(column, width);
  }
}

const textOf = (lines: Line[]): string => lines.map((line) => `${plainText(line).trimEnd()}\n`).join("");
