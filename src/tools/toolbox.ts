import { join } from "node:path";
import type { McpServer } from "../config/mcp.ts";
import type { Environment } from "../config/places.ts";
import type { FileChange } from "../protocol/message.ts";
import { appendTool } from "./append.ts";
import { browserTool } from "./browser.ts";
import { Originals } from "./files/originals.ts";
import { McpServers, type McpStatus } from "./mcp/servers.ts";
import type { McpTool } from "./mcp/tool.ts";
import { patchTool } from "./patch.ts";
import { readTool } from "./read.ts";
import { saveTool } from "./save.ts";
import type { ShellState } from "./shell/bash.ts";
import { shellEnvironment } from "./shell/environment.ts";
import { ShellSession } from "./shell/session.ts";
import { shellTool } from "./shell.ts";
import type { Tool } from "./tool.ts";

export type { ShellState };

export interface ToolboxOptions {
  workspace(): string;
  /** The conversation's folder. */
  folder: string;
  home: string;
  env: Environment;
  allowHosts(): string[] | null;
  /** In seconds; 0 means none. */
  shellTimeout?: number;
  onJobs(count: number): void;
  warn(text: string): void;
}

/** A conversation's tools, and the processes behind them. None starts before it is needed. */
export class Toolbox {
  readonly builtin: Tool[];
  readonly #workspace: () => string;
  readonly #shell: ShellSession;
  readonly #servers: McpServers;
  readonly #originals: Originals;

  constructor({ workspace, folder, home, allowHosts, shellTimeout, onJobs, warn, ...options }: ToolboxOptions) {
    const env = shellEnvironment(options.env);
    const outputs = join(folder, "tool-outputs");
    this.#workspace = workspace;
    this.#shell = new ShellSession({ workspace, env, outputs, onJobs });
    this.#servers = new McpServers({ workspace, env, outputs, warn });
    this.#originals = new Originals(join(folder, "segue-originals"));
    const where = { workspace, home, cwd: () => this.#shell.cwd };
    const editing = { where, originals: this.#originals };
    this.builtin = [
      shellTool(this.#shell, { workspace, env, outputs, timeout: shellTimeout }),
      saveTool(editing),
      appendTool(editing),
      patchTool(editing),
      readTool(where, outputs),
      browserTool(allowHosts, outputs),
    ];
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

  /** The next command gets a new shell in the workspace. Jobs started with `bg` go on. */
  resetShell(): void {
    this.#shell.reset(null);
  }

  changes(): FileChange[] {
    return this.#originals.changes(this.#workspace());
  }

  async close(): Promise<void> {
    await Promise.all([this.#shell.close(), this.#servers.close()]);
  }
}
