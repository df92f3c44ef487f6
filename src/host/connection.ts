import type { Socket } from "node:net";
import type { Journal } from "../agent/journal.ts";
import type { CommandView } from "../commands/command.ts";
import { newId } from "../protocol/id.ts";
import { type LineChannel, lineChannel } from "../protocol/lines.ts";
import type { Question } from "../protocol/outcome.ts";
import { Peer } from "../protocol/peer.ts";
import type { TerminalKind, ViewInfo } from "../protocol/views.ts";
import { can, declareView, needs } from "../protocol/views.ts";
import { statusOf } from "./status.ts";

/** A view is stalled once it is this many events behind, with this much waiting in its socket. */
const MOST_EVENTS_BEHIND = 100;
const MOST_BYTES_BEHIND = 1024 * 1024;

export interface ConnectionHandlers {
  request(connection: Connection, method: string, params: unknown): unknown;
  close(connection: Connection): void;
}

/** One client of the host. After the handshake it is a view. */
export class Connection implements CommandView {
  info: ViewInfo = declareView("", "api");
  attached = false;
  cwd: string;
  /** The user said no to this view's directory as the workspace. */
  declinedWorkspace = false;
  /** How many open questions it may be typing an answer to, which would be lost with the host. */
  openTexts = 0;
  readonly #socket: Socket;
  readonly #channel: LineChannel;
  readonly #peer: Peer;
  readonly #journal: Journal;
  #behind = 0;
  #stalled = false;

  constructor(socket: Socket, journal: Journal, cwd: string, handlers: ConnectionHandlers) {
    this.cwd = cwd;
    this.#socket = socket;
    this.#journal = journal;
    this.#channel = lineChannel(socket);
    this.#peer = new Peer(this.#channel, {
      request: (method, params) => handlers.request(this, method, params),
      close: () => handlers.close(this),
    });
    socket.on("drain", () => {
      this.#behind = 0;
      if (this.#stalled) this.sendSnapshot();
    });
    // An empty line shows that the host is not frozen.
    this.#channel.send("");
  }

  /** Whether a person is there to answer. */
  get interactive(): boolean {
    return can(this.info, "answer");
  }

  sendSnapshot(): void {
    this.#stalled = false;
    this.#peer.notify("state/snapshot", this.#journal.snapshot());
  }

  /** A stalled view misses events, and gets a new snapshot when it reads again. */
  sendEvent(line: string): void {
    if (this.#socket.writableNeedDrain) this.#behind++;
    const overflows = this.#behind > MOST_EVENTS_BEHIND && this.#socket.writableLength > MOST_BYTES_BEHIND;
    if (overflows && !needs(this.info, "everyEvent")) this.#stalled = true;
    if (!this.#stalled) this.#channel.send(line);
  }

  watchStatus(): void {
    let told = JSON.stringify(statusOf(this.#journal.state));
    const stop = this.#journal.subscribe(({ type }) => {
      if (type === "reply/grew" || type === "tool/output") return;
      const status = statusOf(this.#journal.state);
      if (JSON.stringify(status) !== told) this.#peer.notify("host/changed", status);
      told = JSON.stringify(status);
    });
    this.#socket.once("close", stop);
  }

  async ask(question: Question, signal?: AbortSignal): Promise<string | null> {
    if (!this.interactive || signal?.aborted) return null;
    const id = newId();
    const withdraw = (): void => this.#peer.notify("view/withdraw", { id });
    signal?.addEventListener("abort", withdraw);
    const texts = question.kind === "choice" ? 0 : 1;
    this.openTexts += texts;
    const answer = await this.#peer.request("view/ask", { id, question }).catch(() => null);
    this.openTexts -= texts;
    signal?.removeEventListener("abort", withdraw);
    return typeof answer === "string" && !signal?.aborted ? answer : null;
  }

  wake(target: TerminalKind): Promise<void> {
    return this.#peer.request("view/wake", { target });
  }

  /** Resolves once what was sent has gone, or the view has had a second to take it. */
  end(): Promise<void> {
    if (this.#stalled) this.sendSnapshot();
    this.#channel.close();
    return new Promise((resolve) => {
      this.#socket.once("close", resolve);
      setTimeout(resolve, 1000).unref();
    });
  }
}
