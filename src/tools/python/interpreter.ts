import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import type { Environment } from "../../config/places.ts";
import { tryJson } from "../../protocol/json.ts";
import { type LineChannel, lineChannel, type TextStream } from "../../protocol/lines.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Started, Starter } from "../guard.ts";
import { UNATTENDED } from "../shell/environment.ts";
import { isRunning, type Process, signal, startedBy, withDescendants } from "../shell/processes.ts";
import { endOf } from "../text.ts";
import DRIVER from "./driver.py?raw";

/** Takes the current directory off the import path, and the driver out of the environment. */
const BOOTSTRAP =
  "import os, sys; sys.path[:] = filter(None, sys.path); " +
  "exec(compile(os.environ.pop('SEGUE_SCRIPT'), '<segue>', 'exec'), {'__name__': 'segue'})";

const KILL_AFTER_MS = 1000;
const GIVE_UP_AFTER_MS = 3000;
const MEANWHILE_CHARACTERS = 4000;

/** A cell can write to the channel too, so the driver is trusted no more than the code that it runs. */
const driverMessage = z.object({
  kind: z.enum(["ready", "began", "done", "stdout", "stderr", "value", "image", "error"]),
  data: z.string(),
});

export type Yield = Exclude<z.output<typeof driverMessage>["kind"], "ready" | "began" | "done">;

export interface Cell {
  code: string;
  /** The shell's directory. Python moves there when that has changed. */
  cwd: string;
  stop: AbortSignal;
  take(kind: Yield, bytes: Buffer): void;
}

/** One Python process, which runs one cell at a time. */
export class Interpreter {
  /** `null` while it lives. */
  exitCode: number | null = null;
  /** Its version and kind, once it has started. */
  about = "";
  isPaused = false;
  readonly #program: string;
  readonly #process: Started;
  readonly #channel: LineChannel;
  readonly #exited: Promise<void>;
  /** The process that runs the cells. Its parent, which the host started, relays the output. */
  #runner: number | undefined;
  #running: { cell: Cell; hasBegun: boolean; finish(): void } | null = null;
  #hasThreads = false;
  #meanwhile = "";
  #complaint = "";

  static async start(start: Starter, program: string, cwd: string, env: Environment): Promise<Interpreter> {
    const own = { ...UNATTENDED, MPLBACKEND: "Agg", PYTHONIOENCODING: "utf-8:backslashreplace", SEGUE_SCRIPT: DRIVER };
    const args = ["-c", 'exec "$@" 2>&1', "sh", program, "-c", BOOTSTRAP];
    return new Interpreter(program, await start("/bin/sh", args, { cwd, env: { ...env, ...own } }));
  }

  private constructor(program: string, started: Started) {
    this.#program = program;
    this.#process = started;
    started.output.on("data", (bytes) => {
      this.#complaint = endOf(`${this.#complaint}${bytes}`, 1000);
    });
    this.#channel = lineChannel(started.channel as unknown as TextStream);
    this.#channel.listen(
      (line) => this.#receive(line),
      () => void started.end(),
    );
    this.#exited = this.#exit();
  }

  /** A stop ends the cell and what it started. The variables, and what earlier cells started, stay. */
  async run(cell: Cell): Promise<void> {
    const earlier = new Set(this.#children().map(({ pid }) => pid));
    const done = new Promise<void>((finish) => {
      this.#running = { cell, hasBegun: false, finish };
    });
    let stopping: Promise<void> | undefined;
    const stop = (): void => {
      stopping = this.#interrupt(earlier);
    };
    cell.stop.addEventListener("abort", stop);
    this.#resume();
    this.#channel.send(JSON.stringify({ code: cell.code, cwd: cell.cwd }));
    await Promise.race([done, this.#exited]);
    cell.stop.removeEventListener("abort", stop);
    await stopping;
    if (this.about !== "" || cell.stop.aborted) return;
    const cause = this.#complaint.trim() || `It exited with code ${this.exitCode}.`;
    throw new Refusal("unavailable", `${this.#program} does not start, or is older than Python 3.8: ${cause}`);
  }

  /** The end of what threads and processes have printed since the last cell. */
  takeMeanwhile(): string {
    const text = this.#meanwhile;
    this.#meanwhile = "";
    return text;
  }

  /** Unless a cell has left threads or processes, nothing runs until the next one: no timer, and no signal handler. */
  pauseIfIdle(): void {
    if (this.exitCode !== null || !this.#runner || this.#hasThreads) return;
    this.isPaused = signal(this.#runner, "SIGSTOP");
    if (this.#children().length > 0) this.#resume();
  }

  async end(): Promise<void> {
    this.#resume();
    await this.#process.end();
    await this.#exited;
  }

  #resume(): void {
    if (this.isPaused && this.#runner && this.exitCode === null) signal(this.#runner, "SIGCONT");
    this.isPaused = false;
  }

  #children(): Process[] {
    return this.#runner ? startedBy(this.#process.pid).filter(({ pid }) => pid !== this.#runner) : [];
  }

  #receive(line: string): void {
    const message = line === "" ? undefined : z.safeParse(driverMessage, tryJson(line)).data;
    if (!message) return;
    const { kind } = message;
    const bytes = Buffer.from(message.data, "base64");
    if (kind === "ready") {
      this.about ||= endOf(`${bytes}`, 1000);
      this.#runner ??= startedBy(this.#process.pid).find(({ parent }) => parent === this.#process.pid)?.pid;
    } else if (!this.#running) {
      if (kind === "stdout" || kind === "stderr")
        this.#meanwhile = endOf(`${this.#meanwhile}${bytes}`, MEANWHILE_CHARACTERS);
    } else if (kind === "began") {
      this.#running.hasBegun = true;
    } else if (kind === "done") {
      this.#hasThreads = bytes.length > 0;
      this.#finish();
    } else {
      this.#running.cell.take(kind, bytes);
    }
  }

  #finish(): void {
    this.#running?.finish();
    this.#running = null;
  }

  async #exit(): Promise<void> {
    const { output, channel, exited, end } = this.#process;
    const closed = Promise.allSettled([output, channel].map((stream) => finished(stream, { writable: false })));
    this.exitCode = await exited;
    await end();
    // The last output may still be on its way. A daemon that left the session can hold the pipes open for ever.
    await Promise.race([closed, delay(200)]);
    for (const stream of [output, channel]) stream.destroy();
    this.#finish();
  }

  async #interrupt(earlier: Set<number>): Promise<void> {
    const began = Date.now();
    const doomed = new Set<number>();
    let lastRaised = 0;
    for (let waited = 0; this.#runner && this.exitCode === null && waited < GIVE_UP_AFTER_MS; ) {
      // First, so that the cell does not go on once its child has ended. Again later, for code that catches it.
      if (this.#running?.hasBegun && Date.now() - lastRaised > KILL_AFTER_MS) {
        signal(this.#runner, "SIGUSR1");
        lastRaised = Date.now();
      }
      const all = this.#children();
      const old = all.filter(({ pid }) => earlier.has(pid));
      const spared = new Set(withDescendants(old, all));
      for (const each of lastRaised > 0 ? all : []) {
        if (!spared.has(each) && !doomed.has(each.pid) && signal(each.pid, "SIGTERM")) doomed.add(each.pid);
      }
      const left = [...doomed].filter(isRunning);
      if (!this.#running && left.length === 0) return;
      if (waited > KILL_AFTER_MS) for (const pid of left) signal(pid, "SIGKILL");
      await delay(20);
      waited = Date.now() - began;
    }
    if (this.#running) await this.end();
  }
}
