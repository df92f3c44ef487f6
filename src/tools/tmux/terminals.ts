import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { Environment } from "../../config/places.ts";
import { findProgram, pathOutside } from "../../config/programs.ts";
import { type LoginVariables, underLogin } from "../../protocol/login.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { startUnconfined } from "../guard.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Opening, Server } from "./server.ts";
import type { Session } from "./session.ts";

export const NO_TMUX =
  'There is no tmux on PATH. Install tmux 3.2 or later, as with "apt install tmux" or "brew install tmux".';

/** Like the agent's shell, it reads no profile. It keeps no history, and `!` is plain text in it. */
const AGENTS_SHELL = ["HISTFILE=", "PS1=\\W $ ", "BASH_SILENCE_DEPRECATION_WARNING=1", "bash", "--norc", "+H"];

export interface TerminalsOptions {
  workspace: string;
  /** For a terminal outside the sandbox. */
  env: Environment;
  login(): LoginVariables;
  /** A terminal has begun or ended. */
  onChange(): void;
}

type Owner = "agent" | "user";

/**
 * The conversation's terminals. The agent's are confined as its shell is. The user's own shells are on another server,
 * never confined, where the agent can neither read nor type.
 */
export class Terminals {
  #options: TerminalsOptions;
  readonly #servers: Partial<Record<Owner, Server>> = {};
  #confinement: Confinement | null = null;
  /** The sandbox that the agent's server runs in. */
  #sandbox: Sandbox | null = null;
  #program: string | null = null;
  #last: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(options: TerminalsOptions) {
    this.#options = options;
  }

  get isInstalled(): boolean {
    this.#program ??= findProgram("tmux", this.#options.workspace, this.#options.env);
    return this.#program !== null;
  }

  get agents(): Session[] {
    return this.#servers.agent?.sessions ?? [];
  }

  get users(): Session[] {
    return this.#servers.user?.sessions ?? [];
  }

  get all(): Session[] {
    return [...this.agents, ...this.users];
  }

  isConfined(session: Session): boolean {
    return this.#sandbox !== null && this.agents.includes(session);
  }

  /** Ends the agent's terminals, so that none passes from one confinement to another. */
  confine(confinement: Confinement | null): Promise<void> {
    this.#confinement = confinement;
    return this.#inTurn(async () => this.#servers.agent?.end());
  }

  /** To another workspace. The user's shells go on. */
  moveTo(options: TerminalsOptions): Promise<void> {
    this.#options = options;
    return this.confine(null);
  }

  /** Before each step of the agent's. `confinement` is the one under which the step was cleared to run. */
  enter(confinement: Confinement | null): Promise<void> {
    return this.#inTurn(async () => {
      const sandbox = (await confinement?.running()) ?? null;
      if (confinement !== this.#confinement)
        throw new Refusal("unavailable", "The approval mode or the workspace has changed. Make the call again.");
      if (sandbox !== this.#sandbox) await this.#servers.agent?.end();
      this.#sandbox = sandbox;
    });
  }

  async startForAgent(command: string, cwd: string): Promise<Session> {
    const variables = this.#sandbox ? {} : this.#options.login();
    const program = [`PATH=${this.#options.env.PATH}`, ...AGENTS_SHELL];
    const session = await this.#open("agent", { prefix: "gptme", command: command || "bash", program, cwd, variables });
    await session.begin(command);
    return session;
  }

  /** Confined work may have put a program in the workspace, under the name of one that the user trusts. */
  startForUser(isModeConfined: boolean): Promise<Session> {
    const { workspace, env, login } = this.#options;
    const shell = env.SHELL && existsSync(env.SHELL) ? env.SHELL : "bash";
    const program = [`PATH=${isModeConfined ? pathOutside(workspace, env) : env.PATH}`, shell];
    return this.#open("user", {
      prefix: "user",
      command: basename(shell),
      program,
      cwd: workspace,
      variables: login(),
    });
  }

  close(): Promise<unknown> {
    this.#closed = true;
    return this.#inTurn(() => Promise.all(Object.values(this.#servers).map((server) => server.end())));
  }

  #open(owner: Owner, opening: Opening): Promise<Session> {
    return this.#inTurn(async () => {
      if (this.#closed) throw new Refusal("unavailable", "The conversation is closing.");
      const known = this.#servers[owner];
      const server = known?.isAlive ? known : await this.#startServer(owner === "agent" ? this.#sandbox : null);
      this.#servers[owner] = server;
      return server.open(opening);
    });
  }

  async #startServer(sandbox: Sandbox | null): Promise<Server> {
    const program = this.isInstalled && this.#program;
    if (!program) throw new Refusal("missing", NO_TMUX);
    const { Server } = await import("./server.ts");
    // Each session gets the login of its own time.
    const outside = underLogin(this.#options.env, { since: 0, variables: {} });
    const env = (await sandbox?.environment)?.env ?? {
      ...outside,
      PATH: pathOutside(this.#options.workspace, outside),
    };
    // The user's TMPDIR may be too long for a socket's path.
    const temporary = (sandbox && env.TMPDIR) || "/tmp";
    return Server.start({ start: sandbox?.start ?? startUnconfined, program, env, temporary }, () =>
      this.#options.onChange(),
    );
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }
}
