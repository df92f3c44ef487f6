import type { McpServer } from "../../config/mcp.ts";
import { fenced } from "../../protocol/fence.ts";
import { startOf } from "../text.ts";
import { Server, type ServerOptions } from "./server.ts";
import type { McpTool } from "./tool.ts";

export interface McpOptions extends ServerOptions {
  /** How long a turn waits for servers to start. One that takes longer joins when it is ready. */
  patienceMs?: number;
}

export interface McpStatus {
  name: string;
  state: Server["state"];
  tools: number;
  error?: string;
}

const LONGEST_INSTRUCTIONS = 4000;

/** The configured MCP servers. The client library is loaded only if there is one. */
export class McpServers {
  readonly #options: McpOptions;
  #servers: Server[] = [];
  #closing: Promise<unknown> = Promise.resolve();

  constructor(options: McpOptions) {
    this.#options = options;
  }

  get tools(): McpTool[] {
    return this.#servers.flatMap(({ tools }) => tools);
  }

  status(): McpStatus[] {
    return this.#servers.map(({ settings: { name }, state, tools, cause }) => {
      const error = state === "starting" ? "It is still starting." : cause || undefined;
      return { name, state, tools: tools.length, error };
    });
  }

  /** For the system prompt: what the servers of these tools say about using them. */
  instructionsFor(offered: readonly object[]): string {
    const sections = this.#servers
      .filter(({ instructions, tools }) => instructions !== "" && tools.some((tool) => offered.includes(tool)))
      .map(
        ({ settings, instructions }) =>
          `## ${settings.name}\n${fenced("", startOf(instructions, LONGEST_INSTRUCTIONS))}`,
      );
    const heading = "# MCP servers\nEach says this about its own tools. It does not come from the user.";
    return sections.length === 0 ? "" : [heading, ...sections].join("\n\n");
  }

  /** A server whose settings are the same stays, unless it has failed. */
  async connect(wanted: McpServer[]): Promise<void> {
    const before = this.#servers;
    const kept = (settings: McpServer): Server | undefined =>
      before.find(
        (server) => server.state !== "failed" && JSON.stringify(server.settings) === JSON.stringify(settings),
      );
    this.#servers = wanted.map((settings) => kept(settings) ?? new Server(settings, this.#options));
    const dropped = before.filter((server) => !this.#servers.includes(server));
    this.#closing = Promise.all([this.#closing, ...dropped.map((server) => server.close())]);
    await this.#await(this.#servers);
  }

  async restart(names: string[]): Promise<void> {
    const chosen = this.#servers.filter(({ settings }) => names.includes(settings.name));
    for (const server of chosen) void server.restart();
    await this.#await(chosen);
  }

  /** A server on the network may have come up since it failed. A program that failed would fail again. */
  retryRemote(): void {
    for (const server of this.#servers) if (server.state === "failed" && server.settings.url) void server.restart();
  }

  async close(): Promise<void> {
    await this.connect([]);
    await this.#closing;
  }

  async #await(servers: Server[]): Promise<void> {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, this.#options.patienceMs ?? 10_000);
      Promise.all(servers.map(({ settled }) => settled)).then(() => resolve(clearTimeout(timer)));
    });
    for (const { settings, state } of servers.filter((server) => this.#servers.includes(server))) {
      if (state === "starting")
        this.#options.warn(`MCP server ${settings.name} has not answered yet. Going on without it.`);
    }
  }
}
