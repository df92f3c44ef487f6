import type { DialMode } from "../../../protocol/link.ts";
import type { Channel } from "../../../protocol/peer.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import type { ConversationState } from "../../../protocol/state.ts";
import { socketProtocols, type WebDefaults, type WebListing, webRoutes } from "../../../protocol/web.ts";
import type { Credential } from "./credential.ts";
import { openSocket, unreachable } from "./socket.ts";

/** All that the page asks of the server that it came from. Each failure is a refusal. */
export class Server {
  readonly #credential: Credential;

  constructor(credential: Credential) {
    this.#credential = credential;
  }

  async defaults(): Promise<WebDefaults> {
    return (await this.#ask(webRoutes.defaults)).json();
  }

  async list(query: string, limit: number): Promise<WebListing> {
    return (
      await this.#ask(`${webRoutes.conversations}?${new URLSearchParams({ q: query, limit: `${limit}` })}`)
    ).json();
  }

  async create(settings: { workspace?: string; model?: string }): Promise<{ id: string }> {
    return (await this.#ask(webRoutes.conversations, settings)).json();
  }

  /** A conversation as it is on disk, with the page of history that ends before `before`. */
  async stored(id: string, before?: number): Promise<ConversationState> {
    return (await this.#ask(webRoutes.conversation(id) + (before === undefined ? "" : `?before=${before}`))).json();
  }

  async attachment(id: string, message: number, file: number): Promise<Blob> {
    return (await this.#ask(webRoutes.file(id, message, file))).blob();
  }

  dial(id: string, mode: DialMode): Promise<Channel> {
    const address = location.origin.replace(/^http/, "ws") + webRoutes.socket(id, mode);
    return openSocket(address, socketProtocols(this.#credential.token ?? ""));
  }

  async #ask(path: string, posted?: object): Promise<Response> {
    const { token } = this.#credential;
    const headers = { Authorization: `Bearer ${token}`, ...(posted && { "Content-Type": "application/json" }) };
    const init = { method: posted ? "POST" : "GET", headers, body: posted && JSON.stringify(posted) };
    const response = await fetch(path, init).catch(() => null);
    if (!response) throw unreachable();
    if (response.ok) return response;
    if (response.status === 401) this.#credential.refused(token);
    const failure = await response.json().catch(() => null);
    if (typeof failure?.error !== "string") throw unreachable();
    throw new Refusal(response.status === 404 ? "missing" : "invalid", failure.error);
  }
}
