import { once } from "node:events";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { McpServer } from "../../config/mcp.ts";
import type { Environment } from "../../config/places.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { identityOf } from "../directory.ts";
import type { Connection } from "./connection.ts";
import { type McpTool, mcpTool } from "./tool.ts";

export interface ServerOptions {
  workspace: string;
  /** As of the latest login. */
  env(): Environment;
  outputs: () => string;
  warn(text: string): void;
}

/** One configured MCP server. It outlasts its connections: after one is lost, the next call makes another. */
export class Server {
  readonly settings: McpServer;
  state: "starting" | "connected" | "lost" | "failed" = "starting";
  /** Why the server was lost, or failed. */
  cause = "";
  /** They stay on offer while the server is lost. */
  tools: McpTool[] = [];
  instructions = "";
  /** Resolves once the latest try to connect has ended, either way. */
  settled: Promise<void> = Promise.resolve();
  readonly #options: ServerOptions;
  #connection: Connection | undefined;
  #closing: Promise<unknown> = Promise.resolve();
  /** The workspace's directory when the server started. */
  #directory: string | null = null;
  #tries = 0;

  constructor(settings: McpServer, options: ServerOptions) {
    this.settings = settings;
    this.#options = options;
    void this.restart();
  }

  restart(): Promise<void> {
    const closed = this.close();
    this.state = "starting";
    this.settled = this.#open(this.#tries, closed);
    return this.settled;
  }

  async close(): Promise<void> {
    this.#tries++;
    this.#closing = Promise.all([this.#closing, this.#connection?.close()]);
    this.#connection = undefined;
    await this.#closing;
  }

  /** A call is sent a second time only if the server has said that it did not take the first. */
  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    const isLeftBehind = !this.settings.url && this.#directory !== identityOf(this.#options.workspace);
    const send = async (anew: boolean): Promise<CallToolResult | null> => {
      if (anew && this.state !== "starting") void this.restart();
      await Promise.race([this.settled, once(signal, "abort")]);
      if (this.state === "connected" && this.#connection) return this.#connection.call(name, input, signal);
      throw new Refusal("unavailable", `The call was not sent, since ${this.settings.name} is down: ${this.cause}`);
    };
    const result = (await send(this.state !== "connected" || isLeftBehind)) ?? (await send(true));
    if (result) return result;
    throw new Refusal("unavailable", `The MCP server ${this.settings.name} refuses the call, in a new session too.`);
  }

  async #open(attempt: number, closed: Promise<void>): Promise<void> {
    const { workspace, env, outputs } = this.#options;
    const { name } = this.settings;
    try {
      const [{ Connection }] = await Promise.all([import("./connection.ts"), closed]);
      if (attempt !== this.#tries) return;
      this.#directory = identityOf(workspace);
      const connection = new Connection(this.settings, workspace, env(), {
        onLost: (cause) => this.#fail(cause),
        onTools: (tools) => {
          this.tools = tools.map((tool) => mcpTool(name, tool, this, outputs));
        },
      });
      this.#connection = connection;
      await connection.open();
      if (attempt !== this.#tries) return;
      this.instructions = connection.instructions;
      this.state = "connected";
      this.cause = "";
    } catch (error) {
      if (attempt === this.#tries) this.#fail(messageOf(error));
    }
  }

  #fail(cause: string): void {
    const { name } = this.settings;
    const isNew = cause !== this.cause;
    this.cause = cause;
    this.state = this.tools.length > 0 ? "lost" : "failed";
    const outcome =
      this.state === "lost" ? "is down, and is tried again at its next call" : "failed, so its tools are not offered";
    if (isNew) this.#options.warn(`MCP server ${name} ${outcome}: ${cause}`);
  }
}
