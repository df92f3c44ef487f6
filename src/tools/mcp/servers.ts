import type { McpServer } from "../../config/mcp.ts";
import type { Environment } from "../../config/places.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Connection } from "./connection.ts";
import { type McpTool, mcpTool } from "./tool.ts";

export interface McpOptions {
  workspace: string;
  env: Environment;
  outputs: string;
  warn(text: string): void;
  /** How long a turn waits for servers to start. One that takes longer joins when it is ready. */
  patienceMs?: number;
}

export interface McpStatus {
  name: string;
  tools: number;
  error?: string;
}

interface Entry {
  server: McpServer;
  tools: McpTool[];
  error?: string;
  connection?: Connection;
  settled?: Promise<void>;
}

const STARTING = "It is still starting.";

/** The configured MCP servers. The client library is loaded only if there is one. */
export class McpServers {
  readonly #options: McpOptions;
  #entries: Entry[] = [];
  #closing: Promise<unknown> = Promise.resolve();

  constructor(options: McpOptions) {
    this.#options = options;
  }

  get tools(): McpTool[] {
    return this.#entries.flatMap(({ tools }) => tools);
  }

  status(): McpStatus[] {
    return this.#entries.map(({ server, tools, error }) => ({ name: server.name, tools: tools.length, error }));
  }

  /** A working server whose settings are the same stays connected. */
  async connect(servers: McpServer[]): Promise<void> {
    const before = this.#entries;
    const kept = (server: McpServer): Entry | undefined =>
      before.find((entry) => !entry.error && JSON.stringify(entry.server) === JSON.stringify(server));
    const entries = servers.map((server): Entry => kept(server) ?? { server, tools: [], error: STARTING });
    this.#entries = entries;
    const dropped = before.filter((entry) => !entries.includes(entry));
    this.#closing = Promise.all([this.#closing, ...dropped.map(({ connection }) => connection?.close())]);
    for (const entry of entries) entry.settled ??= this.#open(entry);

    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, this.#options.patienceMs ?? 10_000);
      Promise.all(entries.map(({ settled }) => settled)).then(() => resolve(clearTimeout(timer)));
    });
    for (const { server, error } of entries.filter((entry) => this.#entries.includes(entry))) {
      if (error === STARTING)
        this.#options.warn(`MCP server ${server.name} has not answered yet. Going on without it.`);
    }
  }

  async close(): Promise<void> {
    await this.connect([]);
    await this.#closing;
  }

  async #open(entry: Entry): Promise<void> {
    const { workspace, env, outputs, warn } = this.#options;
    const { server } = entry;
    const fail = (cause: string): void => {
      if (!this.#entries.includes(entry) || (entry.error && entry.error !== STARTING)) return;
      entry.tools = [];
      entry.error = cause;
      warn(`MCP server ${server.name} failed, so its tools are not offered: ${cause}`);
    };
    try {
      const { Connection } = await import("./connection.ts");
      if (!this.#entries.includes(entry)) return;
      const connection = new Connection(server, workspace, env, {
        onLost: fail,
        onTools: (tools) => {
          entry.error = undefined;
          entry.tools = tools.map((tool) => mcpTool(server.name, tool, connection, outputs));
        },
      });
      entry.connection = connection;
      await connection.open();
    } catch (error) {
      fail(messageOf(error));
    }
  }
}
