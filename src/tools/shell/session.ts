import { existsSync } from "node:fs";
import type { Environment } from "../../config/places.ts";
import { pathOutside } from "../../config/programs.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import type { LoginVariables } from "../../protocol/login.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { startUnconfined } from "../guard.ts";
import { realPlace } from "../paths.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { Bash, OWN_COMMAND_MS, type ShellState } from "./bash.ts";
import { CHANNEL } from "./driver.ts";
import type { Job, Jobs } from "./jobs.ts";
import { innerPid, isRunning } from "./processes.ts";

export interface SessionOptions {
  workspace: string;
  env: Environment;
  /** Jobs outlast the shell that started them. */
  jobs: Jobs;
  /** The model has used a shell that this one replaces. */
  replacesAnother(): boolean;
  login(): LoginVariables;
  onJobs(count: number): void;
  /** A job has ended by itself. */
  onJobExit(job: Job): void;
}

export interface Ran {
  code: number;
  /** The end of what processes left by earlier commands have printed since the last one. */
  meanwhile: string;
  /** What the model should know about the shell itself. */
  notes: string[];
}

/** How the news of a reset begins. */
export const RESET_NEWS = "The shell was reset";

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
  #replacesAnother: boolean | undefined;
  #lastUse: Promise<unknown> = Promise.resolve();
  #strayCheck: NodeJS.Timeout | undefined;
  #counted: number;
  #closed = false;
  #confinement: Confinement | null = null;
  /** The sandbox that the shell runs in. */
  #sandbox: Sandbox | null = null;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.jobs = options.jobs;
    this.#counted = this.jobs.running;
    this.jobs.onChange = (job) => {
      this.#countJobs();
      if (!job.isRunning && !job.status.startsWith("killed") && !this.#closed) options.onJobExit(job);
    };
  }

  get state(): ShellState | null {
    return this.#bash ? { ...this.#bash.state, confined: this.#confinement?.mode } : this.#inherited;
  }

  /** Processes go on although no command runs. */
  get isAtWork(): boolean {
    return this.#counted > 0;
  }

  get cwd(): string {
    const cwd = this.state?.cwd;
    return cwd !== undefined && (this.#confinement?.shows(cwd) ?? existsSync(cwd)) ? cwd : this.#options.workspace;
  }

  /** A shell under another confinement keeps the directory, and nothing else. */
  confine(confinement: Confinement | null): void {
    const { state } = this;
    this.#confinement = confinement;
    if (!state || state.confined === confinement?.mode) return;
    this.reset({ cwd: state.cwd, exports: "", confined: confinement?.mode });
    this.#replacesAnother = true;
  }

  /** Runs one command with the user's own rights, in a shell that knows only this one's directory. */
  async runOutside(command: string, signal: AbortSignal, onOutput: (bytes: Buffer) => void): Promise<Ran> {
    const bash = await this.#startOutside();
    bash.onOutput = onOutput;
    const { code } = signal.aborted ? { code: 130 } : await bash.run(command, signal);
    const left = bash.strays().length > 0 ? ["What it started with & has ended with it."] : [];
    await bash.end();
    return { code, meanwhile: "", notes: left };
  }

  async run(command: string, signal: AbortSignal, onOutput: (bytes: Buffer) => void): Promise<Ran> {
    this.requireDirectory();
    const earlier = this.#takeNotes();
    return this.#use(async (bash) => {
      const from = bash.state.cwd;
      const meanwhile = this.#meanwhile.toString();
      this.#meanwhile = Buffer.alloc(0);
      const between = bash.onOutput;
      bash.onOutput = onOutput;
      const work = async (): Promise<{ code: number }> => (signal.aborted ? { code: 130 } : bash.run(command, signal));
      const { code } = await (this.#confinement?.during(work) ?? work());
      bash.onOutput = between;
      if (!bash.alive) this.#bury(bash);
      else if (bash.state.cwd !== from) this.#notes.push(`The shell is now in ${bash.state.cwd}.`);
      this.#watchStrays();
      return { code, meanwhile, notes: [...earlier, ...this.#takeNotes()] };
    });
  }

  /** Leaves the notes for the model where they are. */
  runAside(command: string, signal: AbortSignal, onOutput: (bytes: Buffer) => void): Promise<{ code: number }> {
    return this.#use((bash) => {
      const between = bash.onOutput;
      bash.onOutput = onOutput;
      return bash.run(command, signal).finally(() => Object.assign(bash, { onOutput: between }));
    });
  }

  /** A command that was written for a directory that is gone must not run in another. */
  requireDirectory(): void {
    const moved = this.#leaveLostDirectory();
    if (moved) throw new Refusal("missing", `The command was not run. ${moved}`);
  }

  /** What has become of the shell and its jobs without the model's knowing. Each thing is given once. */
  takeNews(): string[] {
    if (this.#bash?.alive === false) this.#bury(this.#bash);
    const ended = this.jobs.all.filter(({ hasNews }) => hasNews);
    return [...this.#takeNotes(), ...ended.map((job) => `${job.report()}. \`output ${job.id}\` gives what is unread.`)];
  }

  async endStray(pid: number): Promise<void> {
    const known = innerPid(pid);
    await this.#bash?.endStray(pid);
    this.#notes.push(`The user ended PID ${known}, which was started with &.`);
    this.#watchStrays();
  }

  async startJob(command: string, outside = false): Promise<Job> {
    this.requireDirectory();
    if (outside) return this.jobs.start(command, async () => ({ bash: await this.#startOutside() }));
    const start = (): Promise<Job> =>
      this.jobs.start(command, async () => {
        const confinement = this.#confinement;
        const sandbox = await confinement?.running();
        const cutOff = (): string | undefined => {
          if (!sandbox || sandbox.alive) return undefined;
          return confinement === this.#confinement
            ? "ended with its sandbox"
            : "was ended by the change of approval mode";
        };
        return { bash: await this.#startBash(sandbox), cutOff };
      });
    return this.#confinement?.during(start) ?? start();
  }

  /** What a script prints in the shell as it is now. Any substitution in it must be in a subshell. */
  ask(script: string): Promise<string> {
    return this.#use(async (bash) => {
      const late = AbortSignal.timeout(OWN_COMMAND_MS);
      const { answer } = await bash.run(`{ ${script}; } >&${CHANNEL} 2>/dev/null`, late, true);
      return late.aborted ? "" : answer;
    });
  }

  /** The lines that a script prints in a subshell in `directory`. `null` if it fails or is slow. */
  async inspect(directory: string, script: string): Promise<string[] | null> {
    // The substitution drops any NUL, which would end a field of the shell's report.
    const printed = `__segue_text=$(${script}) && builtin printf '%s.' "$__segue_text"`;
    const answer = await this.ask(`(builtin unset IFS; builtin cd -- ${shellQuote(directory)} && ${printed})`);
    if (answer === "") return null;
    return answer === "." ? [] : answer.slice(0, -1).split("\n");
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
      this.#requireWorkspace();
      const sandbox = (await this.#confinement?.running()) ?? null;
      if (sandbox !== this.#sandbox) await this.#bash?.end();
      if (this.#bash?.alive === false) this.#bury(this.#bash);
      this.#sandbox = sandbox;
      this.#bash ??= await this.#startBash(sandbox);
      if (!sandbox) await this.#bash.logIn(this.#options.login());
      this.#bash.onOutput = (bytes) => {
        this.#meanwhile = Buffer.concat([this.#meanwhile, bytes.subarray(-MEANWHILE_BYTES)]).subarray(-MEANWHILE_BYTES);
      };
      return work(this.#bash);
    });
    this.#lastUse = result.catch(() => {});
    return result;
  }

  async #startBash(sandbox?: Sandbox | null): Promise<Bash> {
    this.#requireWorkspace();
    const { cwd, state } = this;
    if (!sandbox) return this.#startUnconfined(cwd, this.#options.env, state);
    const { env, renewal } = await sandbox.environment;
    return Bash.start(
      sandbox.start,
      cwd,
      env,
      state?.exports ? { ...state, exports: `${state.exports}\n${renewal}` } : null,
    );
  }

  /** A program in the workspace may have been put there by confined work, under the name of one that the user trusts. */
  #startOutside(): Promise<Bash> {
    const { workspace, env } = this.#options;
    const cwd = this.#confinement?.hostPath(this.cwd) ?? this.cwd;
    return this.#startUnconfined(cwd, { ...env, PATH: pathOutside(workspace, env) }, null);
  }

  async #startUnconfined(cwd: string, env: Environment, inherited: ShellState | null): Promise<Bash> {
    const bash = await Bash.start(startUnconfined, cwd, env, inherited);
    await bash.logIn(this.#options.login());
    if (!this.#closed) return bash;
    await bash.end();
    throw new Refusal("unavailable", "The conversation is closing.");
  }

  #requireWorkspace(): void {
    const { cwd } = this;
    if (cwd === this.#options.workspace && !existsSync(cwd))
      throw new Refusal("missing", `The workspace ${cwd} is gone. Choose another with /workspace.`);
  }

  /** Moves to the workspace if the shell's directory is gone, and says so. */
  #leaveLostDirectory(): string | null {
    const { state, cwd } = this;
    if (!state || state.cwd === cwd || !existsSync(cwd)) return null;
    const moved = { ...state, cwd: realPlace("/", cwd) };
    if (this.#bash) this.#bash.state = moved;
    else this.#inherited = moved;
    return `The directory ${state.cwd} is gone. The shell is now in ${moved.cwd}.`;
  }

  #takeNotes(): string[] {
    const moved = this.#leaveLostDirectory();
    const notes = [...(moved ? [moved] : []), ...(this.#confinement?.takeNotes() ?? []), ...this.#notes.splice(0)];
    if (this.#replacesAnother ?? this.#options.replacesAnother()) {
      const lost = this.#inherited?.exports
        ? "Functions and variables that were not exported"
        : "Variables and functions";
      const jobs = this.jobs.all.length > 0 ? "processes started with &" : "any background jobs";
      notes.unshift(`${RESET_NEWS}, and is in ${this.cwd}. ${lost} are gone, as are ${jobs}.`);
    }
    this.#replacesAnother = false;
    return notes;
  }

  #bury(bash: Bash): void {
    if (this.#bash !== bash) return;
    this.#inherited = this.state;
    this.#bash = null;
    const jobs = this.strays.length > 0 ? " What it had started with & ended too." : "";
    this.#notes.push(
      `The shell exited. A new shell takes over in ${this.cwd}, with the exported variables only.${jobs}`,
    );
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
