import { randomUUID } from "node:crypto";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../config/places.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { LOGIN_VARIABLES, type LoginVariables, loginVariablesOf } from "../../protocol/login.ts";
import type { ConfinedMode } from "../../protocol/permissions.ts";
import { isRefusal, Refusal } from "../../protocol/refusal.ts";
import type { Started, Starter } from "../guard.ts";
import { DRIVER, LAUNCHER } from "./driver.ts";
import { UNATTENDED } from "./environment.ts";
import { splitAtMark } from "./marked.ts";
import { awaitsSubstitution, isRunning, Offspring, type Process, roots, signal, withDescendants } from "./processes.ts";

/** What a new shell takes over from an old one. */
export interface ShellState {
  cwd: string;
  /** The exported variables, as `export -p` prints them. */
  exports: string;
  /** The login that the shell was last given. Its commands may have changed those variables since. */
  login?: LoginVariables;
  /** The mode that confined the shell. Its variables must not pass to one under another. */
  confined?: ConfinedMode;
}

export interface Completion {
  code: number;
  /** What the command wrote to the channel. */
  answer: string;
}

const KILL_AFTER_MS = 1000;
const GIVE_UP_AFTER_MS = 3000;
/** For what the host itself runs in a shell. */
export const OWN_COMMAND_MS = 5000;

/** One bash process, which runs one command at a time. */
export class Bash {
  /** As of the end of the last command. */
  state: ShellState;
  alive = true;
  onOutput: (bytes: Buffer) => void = () => {};
  readonly #process: Started;
  readonly #offspring: Offspring;
  readonly #channel: Duplex;
  readonly #exited: Promise<Completion>;
  /** The `cat` that carries the output. */
  #relay: number[] = [];
  /** Nothing but the relay ran when last looked at, and no command has since. */
  #isAlone = false;
  #fields: string[] = [""];
  #marks = 0;
  #complete: ((completion: Completion) => void) | null = null;

  static async start(start: Starter, cwd: string, env: Environment, inherited: ShellState | null): Promise<Bash> {
    const failure = new Refusal("unavailable", `bash does not start in ${cwd}. Check that it is on PATH.`);
    const mark = randomUUID();
    const options = { cwd, env: { ...env, ...UNATTENDED, PWD: cwd, SEGUE_SCRIPT: DRIVER, SEGUE_MARK: mark } };
    const started = await start("bash", ["--norc", "-c", LAUNCHER], options).catch((error) => {
      throw isRefusal(error) ? error : failure;
    });
    const bash = new Bash(started, mark, { cwd, exports: "", login: loginVariablesOf(env) });
    await bash.#completion();
    if (!bash.alive) throw failure;
    bash.#relay = bash.#processes().map(({ pid }) => pid);
    bash.#isAlone = true;
    if (inherited?.exports) {
      const names = Object.keys(env).filter((name) => /^[a-z_]\w*$/i.test(name));
      await bash.run(`unset -v ${names.join(" ")}\n${inherited.exports}\nPWD=${shellQuote(cwd)}`);
      bash.state = { ...bash.state, login: inherited.login };
    }
    return bash;
  }

  private constructor(started: Started, mark: string, state: ShellState) {
    this.state = state;
    this.#process = started;
    this.#offspring = new Offspring(started.pid);
    const onMark = (): void => {
      this.#marks++;
      this.#takeReport();
    };
    started.output.on(
      "data",
      splitAtMark(Buffer.from(`\x1e${mark}`), (bytes) => this.onOutput(bytes), onMark),
    );
    this.#channel = started.channel;
    this.#channel.setEncoding("utf8").on("error", () => {});
    this.#channel.on("data", (text: string) => {
      this.#fields.push(...`${this.#fields.pop()}${text}`.split("\0"));
      this.#takeReport();
    });
    this.#exited = this.#exit();
    this.#exited.then((completion) => this.#complete?.(completion));
  }

  /**
   * An abort ends the command and what it started. The shell and what earlier commands started stay.
   * `isSubshell` says that the shell itself never waits on a substitution in the command.
   */
  async run(command: string, abort?: AbortSignal, isSubshell = false): Promise<Completion> {
    const earlier = new Set(!abort || this.#isAlone ? this.#relay : this.#processes().map(({ pid }) => pid));
    this.#isAlone = false;
    const completion = this.#completion();
    let stopping: Promise<void> | undefined;
    const stop = (): void => {
      stopping = this.#interrupt(isSubshell ? "" : command, earlier);
    };
    abort?.addEventListener("abort", stop);
    this.#channel.write(`${this.state.cwd}\0${command}\0`);
    const result = await completion;
    abort?.removeEventListener("abort", stop);
    await stopping;
    return result;
  }

  /** Changes only what differs from the last login, so that an agent that a command started stays in use. */
  async logIn(login: LoginVariables): Promise<void> {
    const last = this.state.login;
    const changes = LOGIN_VARIABLES.filter((name) => !last || last[name] !== login[name]).map((name) =>
      login[name] === undefined ? `builtin unset -v ${name}` : `builtin export ${name}=${shellQuote(login[name])}`,
    );
    if (changes.length === 0) return;
    await this.run(changes.join("; "), AbortSignal.timeout(OWN_COMMAND_MS));
    this.state = { ...this.state, login };
  }

  /** The processes that commands have left running, without their children. */
  strays(): number[] {
    const pids = roots(this.#processes()).map(({ pid }) => pid);
    const strays = pids.filter((pid) => !this.#relay.includes(pid));
    this.#isAlone = strays.length === 0 && this.#complete === null;
    return strays;
  }

  /** Ends one of the strays, and its children. */
  async endStray(stray: number): Promise<void> {
    const all = this.#processes();
    const doomed = withDescendants(
      all.filter(({ pid }) => pid === stray),
      all,
    ).map(({ pid }) => pid);
    for (const name of ["SIGTERM", "SIGKILL"] as const) {
      for (const pid of doomed.filter(isRunning)) signal(pid, name);
      for (const until = Date.now() + KILL_AFTER_MS; doomed.some(isRunning) && Date.now() < until; ) await delay(20);
    }
  }

  async end(): Promise<void> {
    await this.#process.end();
    await this.#exited;
  }

  #processes(): Process[] {
    return this.alive ? this.#offspring.list() : [];
  }

  #completion(): Promise<Completion> {
    if (!this.alive) return this.#exited;
    return new Promise((resolve) => {
      this.#complete = (completion) => {
        this.#complete = null;
        resolve(completion);
      };
    });
  }

  /** A command is over when its report has come, and its output up to the mark. */
  #takeReport(): void {
    while (this.#marks > 0 && this.#fields.length > 4) {
      this.#marks--;
      const [answer = "", status = "", cwd = "", exports = ""] = this.#fields.splice(0, 4);
      this.state = { ...this.state, cwd: cwd.slice(0, -1) || this.state.cwd, exports };
      if (!status.startsWith("exit")) this.#complete?.({ code: Number(status), answer });
    }
  }

  async #exit(): Promise<Completion> {
    const { output, channel, exited, end } = this.#process;
    const closed = Promise.allSettled([output, channel].map((stream) => finished(stream, { writable: false })));
    const code = await exited;
    this.alive = false;
    await end();
    // The last output may still be on its way. A daemon that left the session can hold the pipes open for ever.
    await Promise.race([closed, delay(200)]);
    for (const stream of [output, channel]) stream.destroy();
    return { code, answer: "" };
  }

  async #interrupt(command: string, earlier: Set<number>): Promise<void> {
    const { pid: shell } = this.#process;
    const began = Date.now();
    const doomed = new Set<number>();
    for (let waited = 0; this.alive && waited < GIVE_UP_AFTER_MS; waited = Date.now() - began) {
      const running = this.#complete !== null;
      // First, so that bash runs nothing more once its child has ended.
      if (running) signal(shell, "SIGUSR1");
      const all = this.#processes();
      // Were the `$(…)` ended, bash would still run `rm -r dir/$(…)`, with nothing in its place.
      if (running && awaitsSubstitution(shell, command)) {
        if (waited > KILL_AFTER_MS) break;
      } else {
        const old = all.filter(({ pid }) => earlier.has(pid));
        const spared = new Set(withDescendants(old, all));
        for (const each of all) {
          if (!spared.has(each) && !doomed.has(each.pid) && signal(each.pid, "SIGTERM")) doomed.add(each.pid);
        }
        const left = [...doomed].filter(isRunning);
        if (!running && left.length === 0) return;
        if (waited > KILL_AFTER_MS) for (const pid of left) signal(pid, "SIGKILL");
      }
      await delay(20);
    }
    if (this.#complete && this.alive) signal(shell, "SIGKILL");
  }
}
