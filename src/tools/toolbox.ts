import { join } from "node:path";
import type { McpServer } from "../config/mcp.ts";
import type { Environment } from "../config/places.ts";
import type { FileChange } from "../protocol/message.ts";
import { BUILTIN_TOOLS } from "./builtin.ts";
import { Originals } from "./files/originals.ts";
import { McpServers, type McpStatus } from "./mcp/servers.ts";
import type { McpTool } from "./mcp/tool.ts";
import type { ShellState } from "./shell/bash.ts";
import { shellEnvironment } from "./shell/environment.ts";
import { Jobs } from "./shell/jobs.ts";
import { ShellSession } from "./shell/session.ts";
import type { Tool } from "./tool.ts";
import { bindTool } from "./tool.ts";

export type { ShellState };

export interface ToolboxOptions {
  workspace: string;
  /** The conversation's folder. Read it at each use, since a rename changes it. */
  folder: string;
  home: string;
  env: Environment;
  allowHosts(): string[] | null;
  /** In seconds; 0 means none. */
  shellTimeout?: number;
  onJobs(count: number): void;
  warn(text: string): void;
}

/** The tools of one workspace, and the processes behind them. No process starts before it is needed. */
export class Toolbox {
  readonly builtin: Tool[];
  readonly #options: ToolboxOptions;
  readonly #shell: ShellSession;
  readonly #servers: McpServers;
  readonly #originals: Originals;
  #predecessorsGone: Promise<unknown> = Promise.resolve();

  constructor(options: ToolboxOptions, inheritedJobs?: Jobs) {
    const { workspace, folder, home, allowHosts, shellTimeout, onJobs, warn } = options;
    const env = shellEnvironment(options.env);
    const outputs = join(folder, "tool-outputs");
    const shell = new ShellSession({ workspace, env, jobs: inheritedJobs ?? new Jobs(outputs), onJobs });
    const originals = new Originals(() => join(options.folder, "segue-originals"));
    this.#options = options;
    this.#shell = shell;
    this.#originals = originals;
    this.#servers = new McpServers({ workspace, env, outputs, warn });
    const context = { workspace, home, env, outputs, shell, shellTimeout, originals, allowHosts };
    Object.defineProperty(context, "outputs", { get: () => join(options.folder, "tool-outputs") });
    this.builtin = BUILTIN_TOOLS.map((spec) => bindTool(spec, context));
  }

  /** Ends this toolbox's shell and servers, and gives the one that follows it. Only jobs started with `bg` go on. */
  replaceWith(options: ToolboxOptions): Toolbox {
    const next = new Toolbox(options, this.#shell.jobs);
    next.#predecessorsGone = this.#endWorkspaceProcesses();
    options.onJobs(this.#shell.jobs.running);
    return next;
  }

  get mcp(): McpTool[] {
    return this.#servers.tools;
  }

  /** Replaces the set of servers. One that fails is a warning, so this never rejects. */
  connectMcp(servers: McpServer[]): Promise<void> {
    return this.#servers.connect(servers);
  }

  mcpStatus(): McpStatus[] {
    return this.#servers.status();
  }

  async shellState(): Promise<ShellState | null> {
    return this.#shell.state;
  }

  restoreShell(state: ShellState): void {
    this.#shell.reset(state);
  }

  changes(): FileChange[] {
    return this.#originals.changes(this.#options.workspace);
  }

  async close(): Promise<void> {
    await Promise.all([this.#endWorkspaceProcesses(), this.#shell.jobs.close()]);
  }

  #endWorkspaceProcesses(): Promise<unknown> {
    return Promise.all([this.#predecessorsGone, this.#shell.close(), this.#servers.close()]);
  }
}
