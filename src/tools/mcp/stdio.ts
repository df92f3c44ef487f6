import { once } from "node:events";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import type { Environment } from "../../config/places.ts";
import { type Guarded, spawnGuarded } from "../guard.ts";
import { endOf } from "../text.ts";
import { ReadBuffer, serializeMessage } from "./mcp-sdk.ts";

/** MCP over stdio. With the library's own transport a server shares the host's terminal and can outlive it. */
export class GuardedStdio implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of the server's standard error. */
  lastWords = "";
  readonly #spawn: () => Guarded;
  readonly #buffer = new ReadBuffer();
  #guarded: Guarded | undefined;

  constructor(command: string, args: string[], cwd: string, env: Environment) {
    this.#spawn = () => spawnGuarded(command, args, { cwd, env, stdio: "pipe" });
  }

  async start(): Promise<void> {
    this.#guarded = this.#spawn();
    const { child } = this.#guarded;
    child.stdin?.on("error", () => {});
    child.stdout?.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.lastWords = endOf(this.lastWords + text, 500);
    });
    child.on("close", () => this.onclose?.());
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#guarded?.child.stdin?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#guarded?.child.stdin?.end();
    await this.#guarded?.end();
    for (const stream of this.#guarded?.child.stdio ?? []) stream?.destroy();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.lastWords = "a message that is over the size limit";
      void this.close();
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }
}
