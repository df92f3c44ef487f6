import type { DialMode } from "../../../protocol/link.ts";
import type { MoveOrder } from "../../../protocol/moves.ts";
import type { Completions, NamedFile } from "../../../protocol/outcome.ts";
import type { Channel } from "../../../protocol/peer.ts";
import { Refusal } from "../../../protocol/refusal.ts";
import type { ConversationState } from "../../../protocol/state.ts";
import { onMachine, socketProtocols, type WebDefaults, type WebListing, webRoutes } from "../../../protocol/web.ts";
import type { Credential } from "./credential.ts";
import { fetchInTime, SILENCE_MS } from "./deadline.ts";
import { openSocket, unreachable } from "./socket.ts";
import { Whereabouts } from "./whereabouts.ts";

/** All that the page asks of the server that it came from. Each failure is a refusal. */
export class Server {
  readonly whereabouts = new Whereabouts();
  readonly #credential: Credential;

  constructor(credential: Credential) {
    this.#credential = credential;
  }

  async defaults(): Promise<WebDefaults> {
    return (await this.#ask(webRoutes.defaults)).json();
  }

  async list(query: string, limit: number, follow: string[]): Promise<WebListing> {
    const parameters = new URLSearchParams({ q: query, limit: `${limit}` });
    for (const id of follow) parameters.append("follow", id);
    const path = `${webRoutes.conversations}?${parameters}`;
    return (await this.#ask(path, query === "" ? SILENCE_MS.usual : SILENCE_MS.slowWork)).json();
  }

  async complete(workspace: string, text: string): Promise<Completions> {
    return (await this.#ask(`${webRoutes.completions}?${new URLSearchParams({ workspace, text })}`)).json();
  }

  async namedFiles(workspace: string, text: string): Promise<NamedFile[]> {
    return (await this.#ask(webRoutes.namedFiles, undefined, { workspace, text })).json();
  }

  async create(settings: { workspace?: string; model?: string; worktree?: boolean }): Promise<{ id: string }> {
    return (await this.#ask(webRoutes.conversations, SILENCE_MS.slowWork, settings)).json();
  }

  /** A conversation as it is on disk, with the page of history that ends before `before`. */
  async stored(id: string, before?: number): Promise<ConversationState> {
    return (await this.#ask(webRoutes.conversation(id) + (before === undefined ? "" : `?before=${before}`))).json();
  }

  async attachment(id: string, message: number, file: number): Promise<Blob> {
    return (await this.#ask(this.#at(id, webRoutes.file(id, message, file)))).blob();
  }

  async move(id: string, order: MoveOrder): Promise<void> {
    await this.#ask(this.#at(id, webRoutes.move(id)), SILENCE_MS.slowWork, order);
  }

  /** In the mode `await` too the socket opens at once. The answer to the first request is what waits for a host. */
  dial(id: string, mode: DialMode, signal?: AbortSignal): Promise<Channel> {
    return this.#open(this.#at(id, webRoutes.socket(id, mode)), signal);
  }

  /** A channel that carries `ListingNews`. */
  news(signal: AbortSignal): Promise<Channel> {
    return this.#open(webRoutes.news, signal);
  }

  #at(id: string, address: string): string {
    return onMachine(address, this.whereabouts.of(id));
  }

  #open(path: string, signal?: AbortSignal): Promise<Channel> {
    const address = location.origin.replace(/^http/, "ws") + path;
    return openSocket(address, socketProtocols(this.#credential.token ?? ""), signal);
  }

  async #ask(path: string, silenceMs?: number, posted?: object): Promise<Response> {
    const { token } = this.#credential;
    const headers = { Authorization: `Bearer ${token}`, ...(posted && { "Content-Type": "application/json" }) };
    const init = { method: posted ? "POST" : "GET", headers, body: posted && JSON.stringify(posted) };
    const response = await fetchInTime(path, init, silenceMs);
    if (!response) throw unreachable();
    if (response.ok) return response;
    if (response.status === 401) this.#credential.refused(token);
    const failure = await response.json().catch(() => null);
    if (typeof failure?.error !== "string") throw unreachable();
    throw new Refusal(response.status === 404 ? "missing" : "invalid", failure.error);
  }
}
