import { openSync } from "node:fs";
import { constants } from "node:os";
import { ReadStream } from "node:tty";
import type { Site } from "../../../config/site.ts";
import { type Palette, palettes } from "../text/palette.ts";
import { Keyboard } from "./keyboard.ts";

export interface TerminalEvents {
  resize(): void;
  /** The terminal is gone, or a signal asks for the end. */
  end(code: number): void;
  suspend(): void;
}

const PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
/** The alternate screen, and clicks and the wheel in SGR form. */
const FULL_SCREEN = { on: "\x1b[?1049h\x1b[?1000h\x1b[?1006h", off: "\x1b[?1006l\x1b[?1000l\x1b[?1049l" };
const PLAIN_DRAWING = "\x1b[0m\x1b[?7h\x1b[?25h";
const ASK_BACKGROUND = "\x1b]11;?\x1b\\";
/** Every terminal answers this, and only after all that it sent before. */
const ASK_ATTRIBUTES = "\x1b[c";
const LONGEST_DRAIN_MS = 1000;
const ENDING_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT"] as const;

/** The one owner of the terminal: raw mode, modes, signals, and their one teardown. */
export class Terminal {
  events: TerminalEvents | null = null;
  /** Whether escape codes may be written. */
  readonly rich: boolean;
  readonly keyboard: Keyboard;
  palette: Palette;
  #input: ReadStream | null = null;
  #held = false;
  #fullScreen = false;
  /** Mouse events or an answer may be on their way. */
  #unsettled = false;
  #onSettled: (() => void) | null = null;
  readonly #undo: (() => void)[] = [];

  constructor(env: Site["env"]) {
    this.rich = process.stdout.isTTY === true && env.TERM !== "dumb";
    this.palette = this.rich ? palettes[env.NO_COLOR ? "colourless" : "unknown"] : palettes.none;
    this.keyboard = new Keyboard(env.TERM === "dumb", (report) => this.#takeReport(report));
    for (const signal of ENDING_SIGNALS) {
      this.#listen(process, signal, () => {
        // While another program has the terminal, its keys signal this one too.
        if (this.#held || signal === "SIGHUP" || signal === "SIGTERM")
          this.events?.end(128 + constants.signals[signal]);
      });
    }
    this.#listen(process, "exit", () => this.#restore());
    this.#listen(process.stdout, "resize", () => this.events?.resize());
    this.#listen(process.stdout, "error", this.#lost);
    this.#listen(process.stderr, "error", this.#lost);
  }

  get columns(): number {
    return process.stdout.columns || process.stderr.columns || 80;
  }

  get rows(): number {
    return process.stdout.rows || process.stderr.rows || 24;
  }

  get hasKeys(): boolean {
    return this.#input !== null;
  }

  write(text: string): void {
    if (text !== "") process.stdout.write(text);
  }

  bell(): void {
    if (this.rich) this.write("\x07");
  }

  acquire(): void {
    this.#held = true;
    this.#input = process.stdin.isTTY ? process.stdin : controllingTerminal();
    if (!this.#input) return;
    this.#input.on("error", this.#lost).on("end", this.#lost).setRawMode(true).setEncoding("utf8");
    this.#input.on("data", this.#read).resume();
    process.on("SIGTSTP", this.#suspend);
    // What was typed ahead is read in the event loop's next pass.
    this.keyboard.early = true;
    setImmediate(() =>
      setImmediate(() => {
        this.keyboard.early = false;
      }),
    );
    if (this.rich) this.write(PASTE.on);
  }

  setFullScreen(on: boolean): void {
    if (on === this.#fullScreen) return;
    this.#fullScreen = on;
    this.#unsettled = true;
    this.write(on ? FULL_SCREEN.on + (this.palette === palettes.unknown ? ASK_BACKGROUND : "") : FULL_SCREEN.off);
  }

  /** Modes off, then input drained, then raw mode off: nothing that the modes caused reaches the next program. */
  async release(): Promise<void> {
    if (!this.#held) return;
    this.setFullScreen(false);
    if (this.#unsettled && this.#input?.readable) {
      await new Promise<void>((resolve) => {
        this.#onSettled = resolve;
        setTimeout(resolve, LONGEST_DRAIN_MS).unref();
        this.write(ASK_ATTRIBUTES);
      });
    }
    this.#unsettled = false;
    this.#restore();
  }

  /** After `release`: stops the job as Ctrl+Z does, and resolves once it goes on. */
  stopJob(): Promise<void> {
    process.kill(0, "SIGTSTP");
    // Not SIGCONT: where no shell could continue the job, it is never stopped.
    return new Promise((resolve) => setTimeout(resolve, 50));
  }

  close(): void {
    this.#restore();
    for (const undo of this.#undo) undo();
  }

  #restore(): void {
    if (!this.#held) return;
    this.#held = false;
    this.setFullScreen(false);
    if (this.rich) this.write(PASTE.off + PLAIN_DRAWING);
    process.off("SIGTSTP", this.#suspend);
    const input = this.#input;
    input?.off("data", this.#read).off("end", this.#lost).pause().setRawMode(false);
    if (input === process.stdin) input.off("error", this.#lost);
    else input?.destroy();
  }

  #takeReport(report: string): void {
    if (report.startsWith("\x1b[?")) this.#onSettled?.();
    const channels = /^\x1b\]11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)/.exec(report)?.slice(1);
    if (!channels) return;
    const brightness = channels.reduce((sum, channel) => sum + Number.parseInt(channel, 16), 0) / 3;
    this.palette = brightness < 128 ? palettes.dark : palettes.light;
    this.events?.resize();
  }

  #listen(source: NodeJS.EventEmitter, event: string, listener: () => void): void {
    source.on(event, listener);
    this.#undo.push(() => source.off(event, listener));
  }

  readonly #read = (input: string): void => this.keyboard.feed(input);
  readonly #suspend = (): void => this.events?.suspend();
  readonly #lost = (): void => {
    this.#onSettled?.();
    this.events?.end(128 + constants.signals.SIGHUP);
  };
}

function controllingTerminal(): ReadStream | null {
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return null;
  }
}
