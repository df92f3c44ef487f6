import { existsSync } from "node:fs";
import type { Environment } from "../../config/places.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { Bash, type ShellState } from "./bash.ts";
import { CHANNEL } from "./driver.ts";
import type { Job, Jobs } from "./jobs.ts";
import { isRunning } from "./processes.ts";

export interface SessionOptions {
  workspace: string;
  env: Environment;
  /** Jobs outlast the shell that started them. */
  jobs: Jobs;
  onJobs(count: number): void;
}

export interface Ran {
  code: number;
  /** The end of what processes left by earlier commands have printed since the last one. */
  meanwhile: string;
  /** What the model should know about the shell itself. */
  notes: string[];
}

const MEANWHILE_BYTES = 4000;
const STRAY_CHECK_MS = 2000;

/** The conversation's shell. It outlives any one bash process: a new one takes over the cwd and the exports. */
export class ShellSession {
  readonly jobs: Jobs;
  /** Processes that commands left running with `&`. */
  strays: number[] = [];
  readonly #options: SessionOptions;
  #bash: Bash | null = null;
  #inherited: ShellState | null = null;
  #meanwhile: Buffer = Buffer.alloc(0);
  #notes: string[] = [];
  #lastUse: Promise<unknown> = Promise.resolve();
  #strayCheck: NodeJS.Timeout | undefined;
  #counted: number;
  #closed = false;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.jobs = options.jobs;
    this.#counted = this.jobs.running;
    this.jobs.onChange = () => this.#countJobs();
  }

  get state(): ShellState | null {
    return this.#bash?.state ?? this.#inherited;
  }

  get cwd(): string {
    const cwd = this.state?.cwd;
    return cwd !== undefined && existsSync(cwd) ? cwd : this.#options.workspace;
  }

  run(command: string, signal: AbortSignal, onOutput: (bytes: Buffer) => void): Promise<Ran> {
    return this.#use(async (bash) => {
      const meanwhile = this.#meanwhile.toString();
      this.#meanwhile = Buffer.alloc(0);
      const between = bash.onOutput;
      bash.onOutput = onOutput;
      const { code } = signal.aborted ? { code: 130 } : await bash.run(command, signal);
      bash.onOutput = between;
      if (!bash.alive) this.#bury(bash);
      this.#watchStrays();
      return { code, meanwhile, notes: this.#notes.splice(0) };
    });
  }

  startJob(command: string): Promise<Job> {
    return this.jobs.start(command, () => this.#startBash());
  }

  /** What a script of builtins prints in the shell as it is now. */
  ask(script: string): Promise<string> {
    return this.#use(async (bash) => {
      const { answer } = await bash.run(`{ ${script}; } >&${CHANNEL} 2>/dev/null`, AbortSignal.timeout(5000));
      return answer;
    });
  }

  reset(state: ShellState | null): void {
    this.#lastUse = Promise.all([this.#lastUse, this.#bash?.end()]);
    this.#bash = null;
    this.#inherited = state;
    this.#watchStrays();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.reset(this.state);
    await this.#lastUse;
  }

  #use<Result>(work: (bash: Bash) => Promise<Result>): Promise<Result> {
    const result = this.#lastUse.then(async () => {
      if (this.#bash?.alive === false) this.#bury(this.#bash);
      this.#bash ??= await this.#startBash();
      this.#bash.onOutput = (bytes) => {
        this.#meanwhile = Buffer.concat([this.#meanwhile, bytes.subarray(-MEANWHILE_BYTES)]).subarray(-MEANWHILE_BYTES);
      };
      return work(this.#bash);
    });
    this.#lastUse = result.catch(() => {});
    return result;
  }

  async #startBash(): Promise<Bash> {
    const { cwd } = this;
    if (!existsSync(cwd)) throw new Refusal("missing", `The workspace ${cwd} is gone. Choose another with /workspace.`);
    const bash = await Bash.start(cwd, this.#options.env, this.state?.exports);
    if (!this.#closed) return bash;
    await bash.end();
    throw new Refusal("unavailable", "The conversation is closing.");
  }

  #bury(bash: Bash): void {
    if (this.#bash !== bash) return;
    this.#inherited = bash.state;
    this.#bash = null;
    const jobs = this.strays.length > 0 ? " What it had started with & ended too." : "";
    this.#notes.push(`The shell exited. A new shell takes over in ${this.cwd}, with the exported variables.${jobs}`);
  }

  /** Strays are not the host's children, so nothing tells when they end. With none, no timer runs. */
  #watchStrays(): void {
    clearInterval(this.#strayCheck);
    this.strays = this.#bash?.strays() ?? [];
    this.#countJobs();
    if (this.strays.length === 0) return;
    this.#strayCheck = setInterval(() => this.strays.every(isRunning) || this.#watchStrays(), STRAY_CHECK_MS).unref();
  }

  #countJobs(): void {
    const count = this.jobs.running + this.strays.length;
    if (count !== this.#counted && !this.#closed) this.#options.onJobs(count);
    this.#counted = count;
  }
}
