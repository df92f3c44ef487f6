import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { newId } from "../../protocol/id.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Frame, Size } from "../../protocol/terminal/frame.ts";
import type { Control } from "./control.ts";
import { keystrokesIn } from "./keystrokes.ts";

export const USUAL_SIZE: Size = { columns: 120, rows: 40 };

/** A view that gets no news for this long asks again, and so shows that it is still there. */
const LONGEST_WATCH_MS = 2000;
/** A watched screen is read often just after a change, and less often as it stays still. */
const LOOK_MS = { least: 10, most: 200 };
const PROMPT_MS = 5000;
const STATE = "#{pane_height} #{cursor_x} #{cursor_y} #{cursor_flag} #{?alternate_on,0,#{history_size}}";

export interface SessionParts {
  control: Control;
  /** tmux's own id for the session, which is never used again. */
  target: string;
  name: string;
  command: string;
  /** Ends all that was started in the session. */
  sweep(): Promise<void>;
  /** Takes the session off its server's list. */
  drop(): Promise<void>;
}

/** One terminal: a tmux session with a single pane. */
export class Session {
  /** What views know it by. A name can pass to a later session, which must not get this one's keys. */
  readonly id: string = newId();
  readonly name: string;
  readonly command: string;
  readonly target: string;
  readonly startedAt: number = Date.now();
  /** When it was last begun, opened or typed in. */
  usedAt: number = performance.now();
  readonly #parts: SessionParts;
  #size = USUAL_SIZE;
  #watchedUntil = 0;
  /** Aborts at the next key. */
  #still = new AbortController();
  #hasEnded = false;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.name = parts.name;
    this.command = parts.command;
    this.target = parts.target;
  }

  /** Gives a command to the new shell. Before its prompt, the terminal would echo the text and cut a long line. */
  async begin(command: string): Promise<void> {
    for (const end = Date.now() + PROMPT_MS; (await this.text()) === "" && Date.now() < end; )
      await delay(LOOK_MS.least);
    if (command === "") return;
    await this.#paste(command);
    await this.sendKeys(["Enter"]);
  }

  /** The agent gets the usual size back, unless the user is still there. */
  async takeForAgent(): Promise<void> {
    this.usedAt = performance.now();
    if (Date.now() > this.#watchedUntil) await this.resize(USUAL_SIZE);
  }

  /** The scrollback and the screen, with wrapped lines joined. `null` once the session has ended. */
  async text(): Promise<string | null> {
    const lines = await this.#run("capture-pane", "-p", "-J", "-S", "-").catch(() => null);
    const trimmed = lines?.map((line) => line.trimEnd());
    return trimmed?.join("\n").trimEnd() ?? null;
  }

  /** Each is the name of a key, or else text. */
  async sendKeys(keys: string[]): Promise<void> {
    await this.#run("send-keys", "--", ...keys);
  }

  /** Passes on what a user's terminal sent. */
  async type(input: string): Promise<void> {
    this.usedAt = performance.now();
    for (const stroke of keystrokesIn(input)) {
      if (stroke.kind === "paste") await this.#paste(stroke.text);
      else if (stroke.kind === "key") await this.sendKeys([stroke.name]);
      else await this.#run("send-keys", "-H", ...stroke.hex);
    }
    this.#still.abort();
    this.#still = new AbortController();
  }

  async resize(size: Size): Promise<void> {
    if (size.columns === this.#size.columns && size.rows === this.#size.rows) return;
    this.#size = size;
    await this.#run("resize-window", "-x", size.columns, "-y", size.rows);
  }

  /** The screen, `back` lines up, as soon as it is not the one with the id `shown`; `null` if it stays so for a while. */
  async watch(back: number, shown?: string): Promise<Frame | null> {
    const end = Date.now() + LONGEST_WATCH_MS;
    this.#watchedUntil = end + LONGEST_WATCH_MS / 2;
    for (let pause = LOOK_MS.least; Date.now() < end; ) {
      const { signal } = this.#still;
      const frame = await this.#frame(back);
      if (frame.id !== shown) return frame;
      await delay(pause, undefined, { signal }).catch(() => {});
      pause = signal.aborted ? LOOK_MS.least : Math.min(pause * 1.5, LOOK_MS.most);
    }
    return null;
  }

  async kill(): Promise<void> {
    await this.#parts.control.run("kill-session", "-t", this.target).catch(() => {});
    await this.#parts.drop();
  }

  /** For the server, once the session is off its list. */
  bury(): Promise<void> {
    this.#hasEnded = true;
    return this.#parts.sweep();
  }

  async #frame(wanted: number): Promise<Frame> {
    const [state = ""] = await this.#run("display-message", "-p", STATE);
    const [height = 0, column = 0, row = 0, hasCursor, history = 0] = state.split(" ").map((word) => Number(word) || 0);
    const back = Math.min(wanted, history);
    const rows = await this.#run("capture-pane", "-p", "-e", "-N", "-S", -back, "-E", height - 1 - back);
    const picture = { rows, back, cursor: hasCursor && back === 0 ? { column, row } : null };
    return { ...picture, id: createHash("sha1").update(JSON.stringify(picture)).digest("base64") };
  }

  /** The program is told that it is a paste, if it has asked to be. */
  async #paste(text: string): Promise<void> {
    const buffer = newId();
    await this.#parts.control.run("set-buffer", "-b", buffer, "--", text);
    await this.#run("paste-buffer", "-d", "-p", "-b", buffer);
  }

  async #run(command: string, ...words: (string | number)[]): Promise<string[]> {
    const ended = (): Refusal => new Refusal("missing", `${this.name} has ended.`);
    if (this.#hasEnded) throw ended();
    const { control } = this.#parts;
    try {
      return await control.run(command, "-t", `${this.target}:`, ...words);
    } catch (error) {
      await control.run("has-session", "-t", this.target).catch(() => Promise.reject(ended()));
      throw error;
    }
  }
}
