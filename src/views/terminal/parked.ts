import { visible } from "../../protocol/visible.ts";
import type { Key } from "./device/keyboard.ts";
import { LiveArea } from "./device/live-area.ts";
import type { Terminal } from "./device/terminal.ts";
import { Editor } from "./input/editor.ts";
import type { Screen } from "./stage.ts";
import { type Line, plainText, span, wrap } from "./text/line.ts";

const LINE = [
  span("Parked", "accent", "bold"),
  span(" for the browser. "),
  span("Enter takes it back; Ctrl+D leaves it there.", "dim"),
];

export interface ParkedActions {
  takeBack(): void;
  leave(): void;
}

/** The one line on which a terminal waits while the browser has the conversation. */
export class ParkedScreen implements Screen {
  readonly lively = false;
  /** Keys that were on their way when it parked are kept for when it wakes. */
  readonly typed = new Editor();
  readonly #terminal: Terminal;
  readonly #area: LiveArea | null;
  readonly #actions: ParkedActions;
  readonly #said: Line[];
  #news = "";

  /** `said` is printed above the line. The tab that is attached may be far away, and the user still needs the link. */
  constructor(terminal: Terminal, said: string[], actions: ParkedActions) {
    this.#said = said.map((line) => [span(line)]);
    this.#terminal = terminal;
    this.#area = terminal.rich ? new LiveArea(terminal) : null;
    this.#actions = actions;
  }

  show(): void {
    if (!this.#area) this.#terminal.write(`${plainText(LINE)}\n`);
  }

  /** Shows the latest news of the server above the line. */
  tell(news: string): void {
    this.#news = visible(news);
    if (!this.#area) this.#terminal.write(`${this.#news}\n`);
  }

  draw(): void {
    const { columns } = this.#terminal;
    const typed = this.typed.text === "" ? [] : wrap([span(`> ${this.typed.text.slice(-200)}`)], columns);
    const news = this.#news === "" ? [] : wrap([span(this.#news)], columns);
    this.#area?.draw(this.#said.splice(0), { lines: [...news, ...wrap(LINE, columns), ...typed], cursor: null });
  }

  hide(): void {
    this.#area?.erase();
  }

  clear(): void {}

  handle(key: Key): boolean {
    if (key.name === "enter") this.#actions.takeBack();
    else if (key.name === "ctrl+d" || key.name === "ctrl+c") this.#actions.leave();
    else this.typed.handle(key);
    return true;
  }
}
