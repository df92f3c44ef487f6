import type { Socket } from "node:net";
import type { Journal } from "../agent/journal.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { Peer } from "../protocol/peer.ts";
import type { HostStatus } from "../protocol/requests.ts";
import { statusOf } from "./status.ts";

/** A view is stalled once it is this many events behind, with this much waiting in its socket. */
const MOST_EVENTS_BEHIND = 100;
const MOST_BYTES_BEHIND = 1024 * 1024;

export interface ConnectionHandlers {
  request(connection: Connection, method: string, params: unknown): unknown;
  /** The view at the other end is closing, and will not be back. */
  leave(connection: Connection): void;
  close(connection: Connection): void;
}

/** One channel to the host. */
export class Connection {
  /** Such a connection gets every event, however far behind it is. */
  needsEveryEvent = false;

  readonly #socket: Socket | undefined;
  readonly #closed: Promise<void>;
  readonly #channel: LineChannel;
  readonly #peer: Peer;
  readonly #journal: Journal;
  #behind = 0;
  #stalled = false;

  /** `socket` is what carries the channel, unless the other end is in this process. */
  constructor(channel: LineChannel, socket: Socket | undefined, journal: Journal, handlers: ConnectionHandlers) {
    this.#socket = socket;
    this.#journal = journal;
    this.#channel = channel;
    let markClosed = (): void => {};
    this.#closed = new Promise((resolve) => {
      markClosed = resolve;
    });
    this.#peer = new Peer(this.#channel, {
      request: (method, params) => handlers.request(this, method, params),
      notification: (method) => method === "view/leave" && handlers.leave(this),
      close: () => {
        markClosed();
        handlers.close(this);
      },
    });
    socket?.on("drain", () => {
      this.#behind = 0;
      if (this.#stalled) this.sendSnapshot();
    });
    // An empty line shows that the host is not frozen.
    if (socket) channel.send("");
  }

  sendSnapshot(): void {
    this.#stalled = false;
    this.#peer.notify("state/snapshot", this.#journal.snapshot());
  }

  /** With the events that a view has missed, if they can be had. */
  catchUp(missed: string[] | null): void {
    if (missed) this.#peer.notify("state/continued", {});
    else this.sendSnapshot();
    for (const line of missed ?? []) this.#channel.send(line);
  }

  /** A stalled view misses events, and gets a new snapshot when it reads again. */
  sendEvent(line: string): void {
    if (this.#socket?.writableNeedDrain) this.#behind++;
    const overflows = this.#behind > MOST_EVENTS_BEHIND && (this.#socket?.writableLength ?? 0) > MOST_BYTES_BEHIND;
    if (overflows && !this.needsEveryEvent) this.#stalled = true;
    if (!this.#stalled) this.#channel.send(line);
  }

  watchStatus(): void {
    const readStatus = (): HostStatus => statusOf(this.#journal.state);
    let told = JSON.stringify(readStatus());
    const stop = this.#journal.subscribe(({ type }) => {
      if (type === "reply/grew" || type === "tool/output") return;
      const status = readStatus();
      if (JSON.stringify(status) !== told) this.#peer.notify("host/changed", status);
      told = JSON.stringify(status);
    });
    void this.#closed.then(stop);
  }

  request<Answer>(method: string, params: unknown): Promise<Answer> {
    return this.#peer.request(method, params);
  }

  notify(method: string, params: unknown): void {
    this.#peer.notify(method, params);
  }

  /** Resolves once what was sent has gone, or the view has had a second to take it. */
  end(): Promise<void> {
    if (this.#stalled) this.sendSnapshot();
    this.#channel.close();
    return new Promise((resolve) => {
      void this.#closed.then(resolve);
      setTimeout(resolve, 1000).unref();
    });
  }
}
