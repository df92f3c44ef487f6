import { join } from "node:path";
import type { McpServer } from "../config/mcp.ts";
import type { Environment } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import { type Login, loginVariablesOf, underLogin } from "../protocol/login.ts";
import type { FileChange, Todo } from "../protocol/message.ts";
import { type ApprovalMode, isConfined } from "../protocol/permissions.ts";
import { BUILTIN_TOOLS } from "./builtin.ts";
import { Originals } from "./files/originals.ts";
import type { Limits } from "./limits.ts";
import { McpServers, type McpStatus } from "./mcp/servers.ts";
import type { McpTool } from "./mcp/tool.ts";
import { PythonSession } from "./python/session.ts";
import type { Confinement } from "./sandbox/confinement.ts";
import type { ShellState } from "./shell/bash.ts";
import { shellEnvironment } from "./shell/environment.ts";
import { type Job, Jobs } from "./shell/jobs.ts";
import { ShellSession } from "./shell/session.ts";
import { shell as shellTool } from "./shell.ts";
import { Terminals } from "./tmux/terminals.ts";
import type { Tool } from "./tool.ts";
import { bindTool } from "./tool.ts";

export type { ShellState };

export interface ToolboxOptions {
  workspace: string;
  /** The conversation's folder. Read it at each use, since a rename changes it. */
  folder: string;
  site: Site;
  limits: Limits;
  /** In seconds; 0 means none. */
  shellTimeout?: number;
  /** The model has used an earlier shell, and is to be told that this is another. */
  replacesShell?(): boolean;
  todos(): readonly Todo[];
  replacesPython?(): boolean;
  /** Terminals count as jobs. `usersJobs` of them are the user's own shells. */
  onJobs(count: number, usersJobs: number): void;
  onJobExit(job: Job): void;
  warn(text: string): void;
}

/** The tools of one workspace, and the processes behind them. No process starts before it is needed. */
export class Toolbox {
  readonly builtin: Tool[];
  /** For the user's own `!command`. */
  readonly forUser: Tool[];
  readonly shell: ShellSession;
  readonly terminals: Terminals;
  readonly #options: ToolboxOptions;
  readonly #servers: McpServers;
  readonly #python: PythonSession;
  readonly #originals: Originals;
  #login: Login;
  #shellJobs: number;
  #confinement: Confinement | null = null;
  #lastSettling: Promise<unknown> = Promise.resolve();
  #closed = false;
  #predecessorsGone: Promise<unknown> = Promise.resolve();

  constructor(options: ToolboxOptions, inheritedJobs?: Jobs, inheritedTerminals?: Terminals) {
    const { workspace, site, limits, shellTimeout, replacesShell, onJobExit, warn } = options;
    const env = shellEnvironment(site.env);
    // The folder can be renamed while the conversation is live.
    const outputs = (): string => join(options.folder, "tool-outputs");
    const shell = new ShellSession({
      workspace,
      env,
      jobs: inheritedJobs ?? new Jobs(outputs),
      replacesAnother: () => replacesShell?.() ?? false,
      login: () => this.#login.variables,
      onJobs: (count) => {
        this.#shellJobs = count;
        this.#countJobs();
      },
      onJobExit,
    });
    const originals = new Originals(() => join(options.folder, "segue-originals"));
    this.#options = options;
    this.#login = { since: 0, variables: loginVariablesOf(env) };
    this.shell = shell;
    this.#originals = originals;
    this.#servers = new McpServers({ workspace, env: () => underLogin(env, this.#login), outputs, warn });
    this.#python = new PythonSession({
      workspace,
      env: () => underLogin(env, this.#login),
      replacesAnother: () => options.replacesPython?.() ?? false,
    });
    const forTerminals = { workspace, env, login: () => this.#login.variables, onChange: () => this.#countJobs() };
    this.terminals = inheritedTerminals ?? new Terminals(forTerminals);
    this.#shellJobs = shell.jobs.running;
    void inheritedTerminals?.moveTo(forTerminals);
    const confinement = (): Confinement | null => this.#confinement;
    const context = {
      workspace,
      home: site.places.home,
      env,
      programs: site.programs,
      outputs,
      shell,
      python: this.#python,
      terminals: this.terminals,
      shellTimeout,
      originals,
      limits,
      confinement,
      todos: options.todos,
    };
    const settle = (): Promise<void> => this.#settle();

    this.builtin = BUILTIN_TOOLS.map((spec) => bindTool(spec, context, settle));
    this.forUser = [bindTool(shellTool, { ...context, byUser: true }, settle)];
  }

  /** Ends this toolbox's shell and servers, and gives the one that follows it. Only unconfined jobs started with `bg`, and the user's own terminals, go on. */
  replaceWith(options: ToolboxOptions): Toolbox {
    const next = new Toolbox(options, this.shell.jobs, this.terminals);
    next.#login = this.#login;
    next.#predecessorsGone = this.#endWorkspaceProcesses();
    next.#countJobs();
    return next;
  }

  /** For the start of a turn. Refuses if the mode needs a sandbox and there is none, and else starts it meanwhile. */
  async prepareMode(mode = this.#options.limits.mode()): Promise<void> {
    if (!isConfined(mode)) return;
    const known = this.#confinement;
    await this.#settle(mode);
    if (known === this.#confinement) await known?.survey();
    // The first call that needs the sandbox meets the same failure, and reports it.
    else this.#confinement?.running().catch(() => {});
    await (await import("./sandbox/availability.ts")).requireSandbox(this.#options.site, this.#options.workspace);
  }

  /** Runs a command of Segue's own in the agent's shell, under the mode's confinement. */
  async runQuietly(command: string, signal: AbortSignal, onOutput: (bytes: Buffer) => void): Promise<{ code: number }> {
    await this.#settle();
    return this.shell.runAside(command, signal, onOutput);
  }

  /** For a hook: what confines work under a mode, if anything does, and the environment outside that. */
  async surroundings(mode?: ApprovalMode): Promise<{ confinement: Confinement | null; env: Environment }> {
    await this.#settle(mode);
    return { confinement: this.#confinement, env: underLogin(shellEnvironment(this.#options.site.env), this.#login) };
  }

  /** Commands and servers that start from now on get this login's variables, unless a later login is known. */
  logIn({ since, variables }: Login): void {
    if (since >= this.#login.since) this.#login = { since, variables: loginVariablesOf(variables) };
  }

  get login(): Login {
    return this.#login;
  }

  get mcp(): McpTool[] {
    return this.#servers.tools;
  }

  /** Replaces the set of servers. One that fails is a warning, so this never rejects. */
  connectMcp(servers: McpServer[]): Promise<void> {
    return this.#servers.connect(servers);
  }

  restartMcp(names: string[]): Promise<void> {
    return this.#servers.restart(names);
  }

  retryRemoteMcp(): void {
    this.#servers.retryRemote();
  }

  mcpInstructions(offered: Tool[]): string {
    return this.#servers.instructionsFor(offered);
  }

  mcpStatus(): McpStatus[] {
    return this.#servers.status();
  }

  async shellState(): Promise<ShellState | null> {
    return this.shell.state;
  }

  restoreShell(state: ShellState): void {
    this.shell.reset(state);
  }

  changes(): Promise<FileChange[]> {
    return this.#originals.changes(this.#options.site.programs, this.#options.workspace);
  }

  async close(): Promise<void> {
    await Promise.all([this.#endWorkspaceProcesses(), this.shell.jobs.close(), this.terminals.close()]);
  }

  #countJobs(): void {
    const { all, users } = this.terminals;
    if (!this.#closed) this.#options.onJobs(this.#shellJobs + all.length, users.length);
  }

  /** A change of mode takes effect at the next call, so that passing through a mode ends nothing. */
  #settle(coming?: ApprovalMode): Promise<void> {
    const settled = this.#lastSettling.then(async () => {
      const { site, workspace, limits, warn } = this.#options;
      const mode = coming ?? limits.mode();
      const old = this.#confinement;
      if (old?.mode !== (isConfined(mode) ? mode : undefined) && !this.#closed) {
        const options = {
          site,
          workspace,
          limits,
          warn,
          folder: () => this.#options.folder,
          hasJobs: () => this.shell.isAtWork || this.#python.isAtWork || this.terminals.agents.length > 0,
        };
        const next = isConfined(mode)
          ? new (await import("./sandbox/confinement.ts")).Confinement(mode, options)
          : null;
        await next?.survey().catch((error) => next.end().then(() => Promise.reject(error)));
        this.#confinement = next;
        this.shell.confine(next);
        await Promise.all([this.#python.confine(next), this.#closed || this.terminals.confine(next)]);
        await old?.end();
      }
      this.shell.confine(this.#confinement);
    });
    this.#lastSettling = settled.catch(() => {});
    return settled;
  }

  async #endWorkspaceProcesses(): Promise<void> {
    this.#closed = true;
    const closing = [this.shell, this.#python, this.#servers].map((each) => each.close());
    await Promise.all([this.#predecessorsGone, ...closing, this.#lastSettling]);
    await this.#confinement?.end();
  }
}
