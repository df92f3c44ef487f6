import { counted } from "../../protocol/amounts.ts";
import { clip, type Line, span } from "../terminal/text/line.ts";

/** Shows as much of some lines as fits, from their start, and always says when there are more. */
export class Pager {
  #offset = 0;
  #page = 0;
  #overflow = 0;

  /** Whether the lines last shown did not fit. */
  get overflows(): boolean {
    return this.#overflow > 0;
  }

  get page(): number {
    return this.#page;
  }

  scroll(lines: number): void {
    this.#offset = Math.max(0, Math.min(this.#overflow, this.#offset + lines));
  }

  show(lines: Line[], width: number, rows: number): Line[] {
    this.#page = lines.length > rows ? Math.max(1, rows - 1) : lines.length;
    this.#overflow = lines.length - this.#page;
    this.scroll(0);
    if (!this.overflows) return lines;
    const below = this.#overflow - this.#offset;
    const more = [
      ...(this.#offset > 0 ? [`${counted(this.#offset, "line")} above (PgUp)`] : []),
      ...(below > 0 ? [`${counted(below, "more line")} (PgDn)`] : []),
    ];
    const shown = lines.slice(this.#offset, this.#offset + this.#page);
    return [...shown, clip([span(`  … ${more.join(" · ")}`, "warning")], width)];
  }
}
