// pi-tui's index is not used: its text helpers take longer to load than all the rest of a view.
import { parseKey } from "@earendil-works/pi-tui/dist/keys.js";
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";

export interface Key {
  /** `text`, `paste`, `click`, `wheelUp`, `wheelDown`, a key such as `enter` or `ctrl+c`, or empty. */
  name: string;
  text: string;
  /** Typed before anything was drawn, so it is no answer to what is on the screen. */
  early?: boolean;
  /** What the terminal sent for a key that is not text. */
  sequence?: string;
  /** The screen row of a mouse event, from 0. */
  row?: number;
}

const MOUSE = /^\x1b\[<(\d+);\d+;(\d+)([Mm])$/;
const MOUSE_BUTTONS: Record<string, string> = { 0: "click", 64: "wheelUp", 65: "wheelDown" };
const REPORT = /^\x1b(\[\?|\]\d)/;
const CONTROL = /^[\0-\x1f\x7f]/;

/** Turns input into keys, and keeps them in order while nobody can take them. */
export class Keyboard {
  onKey: (key: Key) => void = () => {};
  /** While the terminal's own line editing was on, it turned Enter into a line feed. */
  early = true;
  readonly #sequences = new StdinBuffer({ escapeTimeout: 30 });
  readonly #waiting: Key[] = [];
  readonly #lineFeedEnters: boolean;
  #holds = 0;
  #busy = false;

  constructor(lineFeedEnters: boolean, onReport: (report: string) => void) {
    this.#lineFeedEnters = lineFeedEnters;
    this.#sequences.on("data", (sequence) => {
      if (REPORT.test(sequence)) onReport(sequence);
      else this.#add(this.#decode(sequence));
    });
    // Terminals send a pasted line break as a carriage return.
    this.#sequences.on("paste", (text) => this.#add({ name: "paste", text: text.replace(/\r\n?/g, "\n") }));
  }

  feed(input: string): void {
    const release = this.hold();
    this.#sequences.process(input);
    release();
  }

  /** Keys wait until the returned function has been called. */
  hold(): () => void {
    let held = true;
    this.#holds++;
    return () => {
      if (held) this.#holds--;
      held = false;
      this.#deliver();
    };
  }

  #decode(sequence: string): Key | null {
    if (!CONTROL.test(sequence)) return { name: "text", text: sequence, early: this.early };
    const [, button = "", row, action] = MOUSE.exec(sequence) ?? [];
    if (action) return action === "M" ? { name: MOUSE_BUTTONS[button] ?? "", text: "", row: Number(row) - 1 } : null;
    const isNewline = sequence === "\n" && !this.early && !this.#lineFeedEnters;
    const name = isNewline ? "ctrl+j" : parseKey(sequence);
    return { name: name ?? "", text: "", early: this.early, sequence };
  }

  #add(key: Key | null): void {
    const last = this.#waiting.at(-1);
    // Letters that come in one burst are a word, not a row of one-key answers. A slash may begin a command.
    if (key?.name === "text" && last?.name === "text" && key.text !== "/") last.text += key.text;
    else if (key) this.#waiting.push(key);
    this.#deliver();
  }

  #deliver(): void {
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#holds === 0 && this.#waiting.length > 0) this.onKey(this.#waiting.shift() as Key);
    } finally {
      this.#busy = false;
    }
  }
}
