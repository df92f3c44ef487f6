import { clip, type Line, lineWidth, span, wrap } from "../terminal/text/line.ts";

const TALLEST_SCREEN = 1000;

/** An approval or a question that is in the scrollback. It knows when its start has left the screen. */
export class PrintedReading {
  readonly subject: unknown;
  readonly #lines: Line[];
  /** The width of each line that was printed from its start on, as far as a screen could hold them. */
  readonly #widths: number[] = [];
  #isParted = false;
  #page: { from: number; to: number; of: number } | null = null;

  constructor(subject: unknown, lines: Line[]) {
    this.subject = subject;
    this.#lines = lines;
    this.#measure(lines);
  }

  followedBy(lines: Line[]): void {
    this.#isParted ||= lines.length > 0;
    this.#measure(lines);
  }

  /** Its first line again, once other lines part it from the keys that answer it. */
  reminder(width: number): Line[] {
    return this.#isParted ? [[], clip([...(this.#lines[0] ?? []), span("  (above)", "dim")], width)] : [];
  }

  /** Whether it is all to be seen, with `rows` for it and what was printed after it. */
  fits(columns: number, rows: number): boolean {
    // A wide character that does not fit at a row's end leaves one cell unused.
    const rowsOf = (width: number): number => (width <= columns ? 1 : Math.ceil(width / (columns - 1)));
    return this.#widths.reduce((sum, width) => sum + rowsOf(width), 0) <= rows;
  }

  /** The lines that say that it does not fit. */
  mark(width: number): Line[] {
    const page = this.#page;
    const text = page
      ? `Lines ${page.from + 1} to ${page.to} of ${page.of}. Ctrl+O shows the ${page.to < page.of ? "next" : "first"}.`
      : "The start of this is off the screen. Ctrl+O shows it by pages.";
    return wrap([span(`↑ ${text}`, "warning", "bold")], width);
  }

  /** For a terminal whose scrollback is too short, or that has none. After the last page comes the first. */
  nextPage(columns: number, rows: number): Line[] {
    const all = this.#lines.flatMap((line) => wrap(line, columns - 1, "anywhere"));
    const from = this.#page && this.#page.to < all.length ? this.#page.to : 0;
    this.#page = { from, to: Math.min(all.length, from + Math.max(1, rows)), of: all.length };
    return all.slice(from, this.#page.to);
  }

  #measure(lines: Line[]): void {
    for (const line of lines.slice(0, TALLEST_SCREEN - this.#widths.length)) this.#widths.push(lineWidth(line));
  }
}
