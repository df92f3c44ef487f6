import { type CallToolResult, Client, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import type { McpServer } from "../../config/mcp.ts";
import type { Environment } from "../../config/places.ts";
import { build } from "../../protocol/build.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { oneLine } from "../text.ts";
import { causeOf } from "../web/fetch.ts";
import { GuardedStdio } from "./stdio.ts";

interface Listener {
  onTools(tools: Tool[]): void;
  onLost(cause: string): void;
}

const START_MS = 60_000;
/** A call fails after this long with neither an answer nor progress. */
const SILENCE_MS = 600_000;

/** The client of one MCP server. */
export class Connection {
  readonly #client: Client;
  readonly #transport: GuardedStdio | StreamableHTTPClientTransport;
  readonly #listener: Listener;

  constructor({ command, args, url, headers, env: own }: McpServer, cwd: string, env: Environment, listener: Listener) {
    this.#listener = listener;
    const onChanged = (_error: Error | null, tools: Tool[] | null): void => {
      if (tools) listener.onTools(tools);
    };
    this.#client = new Client({ name: "segue", version: build.version }, { listChanged: { tools: { onChanged } } });
    this.#transport = url
      ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
      : new GuardedStdio(command ?? "", args, cwd, { ...env, ...own });
  }

  async open(): Promise<void> {
    try {
      await this.#client.connect(this.#transport, { timeout: START_MS });
      const offersTools = this.#client.getServerCapabilities()?.tools;
      this.#listener.onTools(offersTools ? (await this.#client.listTools({}, { timeout: START_MS })).tools : []);
      this.#client.onclose = () => this.#listener.onLost(this.#explained("The connection closed"));
    } catch (error) {
      const cause = this.#explained(oneLine(causeOf(error)));
      await this.close();
      throw new Refusal("unavailable", cause);
    }
  }

  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    const options = { signal, timeout: SILENCE_MS, resetTimeoutOnProgress: true, onprogress: () => {} };
    try {
      return await this.#client.callTool({ name, arguments: input }, options);
    } catch (error) {
      throw new Refusal("unavailable", `The MCP call failed: ${this.#explained(oneLine(causeOf(error)))}`);
    }
  }

  async close(): Promise<void> {
    this.#client.onclose = undefined;
    await this.#transport.close().catch(() => {});
  }

  #explained(cause: string): string {
    const said = this.#transport instanceof GuardedStdio ? this.#transport.lastWords.trim() : "";
    return said === "" ? cause : `${cause}. It last printed: ${said}`;
  }
}
