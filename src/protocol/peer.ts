import { JSONRPCClient, JSONRPCErrorException, type JSONRPCRequest, type JSONRPCResponse } from "json-rpc-2.0";
import { tryJson } from "./json.ts";
import { isRefusal, messageOf, Refusal, type RefusalKind } from "./refusal.ts";

/** Carries whole JSON texts both ways: lines on a socket, frames on a WebSocket. */
export interface Channel {
  send(text: string): void;
  close(): void;
  /** Called once. Nothing is delivered before this call. */
  listen(onText: (text: string) => void, onClose: () => void): void;
}

export interface PeerHandlers {
  /** Runs first, for everything that arrives. */
  heard?(): void;
  request?(method: string, params: unknown): unknown;
  notification?(method: string, params: unknown): void;
  close?(): void;
}

const REFUSED = -32000;

/** The connection ended before the answer came, so the request may or may not have been carried out. */
export class ConnectionCut extends Refusal {
  constructor() {
    super("unavailable", "The connection to the host was lost.");
  }
}

/** The answer that fails the request `id` with this error. */
export function failureText(id: JSONRPCRequest["id"], error: unknown): string {
  const data = isRefusal(error) ? { kind: error.kind } : undefined;
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code: REFUSED, message: messageOf(error), data } });
}

/** One end of a JSON-RPC connection. What arrives is handed on at once, so events and answers keep their order. */
export class Peer {
  readonly #channel: Channel;
  readonly #handlers: PeerHandlers;
  readonly #client: JSONRPCClient;
  #open = true;

  constructor(channel: Channel, handlers: PeerHandlers) {
    this.#channel = channel;
    this.#handlers = handlers;
    this.#client = new JSONRPCClient((request) => channel.send(JSON.stringify(request)));
    channel.listen(
      (text) => this.#receive(text),
      () => {
        this.#open = false;
        this.#client.rejectAllPendingRequests("closed");
        handlers.close?.();
      },
    );
  }

  async request<T>(method: string, params: unknown): Promise<T> {
    if (!this.#open) throw new ConnectionCut();
    try {
      return await this.#client.request(method, params);
    } catch (error) {
      if (!(error instanceof JSONRPCErrorException) || error.code !== REFUSED) throw new ConnectionCut();
      const kind: RefusalKind | undefined = error.data?.kind;
      throw kind ? new Refusal(kind, error.message) : new Error(error.message);
    }
  }

  notify(method: string, params: unknown): void {
    this.#client.notify(method, params);
  }

  close(): void {
    this.#channel.close();
  }

  #receive(text: string): void {
    this.#handlers.heard?.();
    const payload = tryJson(text) as JSONRPCRequest | JSONRPCResponse | null;
    if (typeof payload !== "object" || payload === null) this.close();
    else if (!("method" in payload)) this.#client.receive(payload);
    else if (payload.id === undefined) this.#handlers.notification?.(payload.method, payload.params);
    else void this.#answer(payload);
  }

  async #answer({ id, method, params }: JSONRPCRequest): Promise<void> {
    try {
      const result = (await this.#handlers.request?.(method, params)) ?? null;
      this.#channel.send(JSON.stringify({ jsonrpc: "2.0", id, result }));
    } catch (error) {
      this.#channel.send(failureText(id, error));
    }
  }
}
