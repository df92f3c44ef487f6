import { once } from "node:events";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { CallToolResult, JSONRPCMessage, Tool, Transport } from "@modelcontextprotocol/client";
import type { McpServer } from "../../config/mcp.ts";
import type { Environment } from "../../config/places.ts";
import { isTable } from "../../config/toml.ts";
import { build } from "../../protocol/build.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { oneLine } from "../text.ts";
import { causeOf } from "../web/fetch.ts";
import {
  Client,
  ProtocolError,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from "./mcp-sdk.ts";
import { GuardedStdio } from "./stdio.ts";

interface Listener {
  onTools(tools: Tool[]): void;
  onLost(cause: string): void;
}

const START_MS = 60_000;
/** A call fails after this long with neither an answer nor progress. */
const SILENCE_MS = 600_000;
/** How a server that knows only the older transport answers the newer one's first request. */
const OLDER_SERVER = [400, 404, 405];
/** The specification asks for 404, and many servers say 400. */
const UNKNOWN_SESSION = [400, 404];

/** One session with an MCP server. */
export class Connection {
  /** What the server wants a model to know about its tools. */
  instructions = "";
  readonly #server: McpServer;
  readonly #workspace: string;
  readonly #env: Environment;
  readonly #listener: Listener;
  readonly #closed = new AbortController();
  #client: Client | undefined;
  #transport: Transport | undefined;
  #lostTo: string | undefined;
  #isPinging = false;

  constructor(server: McpServer, workspace: string, env: Environment, listener: Listener) {
    this.#server = server;
    this.#workspace = workspace;
    this.#env = env;
    this.#listener = listener;
  }

  async open(): Promise<void> {
    try {
      const client = await this.#connect();
      const tools = client.getServerCapabilities()?.tools ? await client.listTools({}, { timeout: START_MS }) : null;
      this.instructions = client.getInstructions()?.trim() ?? "";
      this.#listener.onTools(tools?.tools ?? []);
      client.onclose = () => this.#lose("The connection closed");
      if (this.#server.url) client.onerror = (error) => void this.#suspect(client, error);
    } catch (error) {
      const cause = this.#explained(oneLine(causeOf(error)));
      await this.close();
      throw new Refusal("unavailable", cause);
    }
  }

  /** `null` if the server no longer knows this session, and so has not run the call. */
  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult | null> {
    const options = { signal, timeout: SILENCE_MS, resetTimeoutOnProgress: true, onprogress: () => {} };
    try {
      return (await this.#client?.callTool({ name, arguments: input }, options)) ?? null;
    } catch (error) {
      if (this.#transport?.sessionId && hasStatus(error, UNKNOWN_SESSION)) return null;
      const cause = this.#lostTo
        ? `${this.#lostTo}\nThe call may have taken effect, and was not sent again.`
        : this.#explained(oneLine(causeOf(error)));
      throw new Refusal("unavailable", `The MCP call failed: ${cause}`);
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#transport?.close().catch(() => {});
  }

  async #connect(): Promise<Client> {
    const { command = "", args, url, headers, env, folder = "" } = this.#server;
    if (!url)
      return this.#over(new GuardedStdio(command, args, join(this.#workspace, folder), { ...this.#env, ...env }));
    const options = { requestInit: { headers } };
    try {
      return await this.#over(new StreamableHTTPClientTransport(new URL(url), options));
    } catch (error) {
      if (!hasStatus(error, OLDER_SERVER)) throw error;
      await this.#transport?.close();
      // If the older transport fails too, the first answer says more.
      return this.#over(new SSEClientTransport(new URL(url), options)).catch(() => Promise.reject(error));
    }
  }

  async #over(transport: Transport): Promise<Client> {
    this.#closed.signal.throwIfAborted();
    const onChanged = (_error: Error | null, tools: Tool[] | null): void => {
      if (tools && !this.#closed.signal.aborted) this.#listener.onTools(tools);
    };
    const client = new Client(
      { name: "segue", version: build.version },
      { capabilities: { roots: {} }, listChanged: { tools: { onChanged } } },
    );
    const root = { uri: pathToFileURL(this.#workspace).href, name: basename(this.#workspace) };
    client.setRequestHandler("roots/list", () => ({ roots: [root] }));
    this.#client = client;
    this.#transport = transport;
    // The older transport waits for the server's first event with no limit of its own.
    const late = AbortSignal.timeout(START_MS);
    const givenUp = Promise.race([once(late, "abort"), once(this.#closed.signal, "abort")]).then(() => {
      throw new Error(`No answer in ${START_MS / 1000} s`);
    });
    await Promise.race([client.connect(transport, { timeout: START_MS }), givenUp]);
    const receive = transport.onmessage;
    transport.onmessage = (message, extra) => receive?.(withTypedInputs(message), extra);
    return client;
  }

  /** Over HTTP nothing tells that a server has died, and a call that it had begun to answer would wait in vain. */
  async #suspect(client: Client, error: Error): Promise<void> {
    // The older transport's session ends with its stream.
    if (error instanceof SseError) return this.#lose("The connection closed");
    if (this.#isPinging || error instanceof SdkHttpError) return;
    this.#isPinging = true;
    await client.ping({ timeout: SILENCE_MS }).catch((failure) => {
      if (!(failure instanceof ProtocolError)) this.#lose(oneLine(causeOf(failure)));
    });
    this.#isPinging = false;
  }

  #lose(cause: string): void {
    if (this.#closed.signal.aborted) return;
    this.#lostTo = this.#explained(cause);
    void this.close();
    this.#listener.onLost(this.#lostTo);
  }

  #explained(cause: string): string {
    const said = this.#transport instanceof GuardedStdio ? this.#transport.lastWords.trim() : "";
    return said === "" ? cause : `${cause}. It last printed: ${said}`;
  }
}

/** A schema that is a choice often names no type, for which the library would refuse the server's whole list. */
function withTypedInputs(message: JSONRPCMessage): JSONRPCMessage {
  const tools = "result" in message && message.result.tools;
  for (const tool of Array.isArray(tools) ? tools : []) {
    if (isTable(tool?.inputSchema)) tool.inputSchema.type ??= "object";
  }
  return message;
}

function hasStatus(error: unknown, statuses: number[]): boolean {
  return error instanceof SdkHttpError && statuses.includes(error.status);
}
