import { type DialMode, MOST_CRASHES } from "./dial.ts";
import { ConnectionCut, type Peer } from "./peer.ts";
import { isRefusal, messageOf } from "./refusal.ts";
import type { Closing } from "./state.ts";

export type LinkStatus =
  | { kind: "live" }
  /** The host or the way to it was lost, or the host is being replaced. The link tries again by itself. */
  | { kind: "reconnecting"; planned: boolean }
  /** There is no host. The link joins one that someone else starts, and starts one on the next request. */
  | { kind: "resting"; closing: Closing | null; problem?: string }
  | { kind: "closed" };

export interface ConnectorParts {
  remote(): boolean;
  /** Dials, and makes the handshake, in the course of which `adopt` is called. */
  attach(mode: DialMode, giveUp: AbortController): Promise<void>;
  onStatus(status: LinkStatus): void;
}

/** How long the other views leave the one that caused a restart to start the next host. */
const SUCCESSOR_GRACE_MS = 3000;
const AWAIT_AGAIN_MS = 700;

/** Decides when a link dials, and whether that may start a host: at first, after a loss, and for a request. */
export class Connector {
  status: LinkStatus = { kind: "reconnecting", planned: true };
  peer: Peer | null = null;
  readonly #parts: ConnectorParts;
  #connecting: { mode: DialMode; done: Promise<void>; giveUp: AbortController } | null = null;
  #revival: Promise<Peer> | null = null;
  #wakeRevival: (() => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(parts: ConnectorParts) {
    this.#parts = parts;
  }

  /** The host ended by itself or for a successor. Such a host takes no more requests, so they go to the next one. */
  get hostMadeWay(): boolean {
    const { status } = this;
    return status.kind === "reconnecting"
      ? status.planned
      : status.kind === "resting" && status.closing?.reason === "idle";
  }

  async open(mode: DialMode): Promise<void> {
    // A local link goes on until it is told of a run of crashes. A page shows each failure, and opens again by itself.
    const mostTries = this.#parts.remote() ? 3 : MOST_CRASHES + 2;
    for (let tries = 1; ; tries++) {
      try {
        return await this.#connect(tries > 1 && mode === "open" ? "recover" : mode);
      } catch (error) {
        // A host that was just ending cuts the handshake, and so does one that crashes on it.
        if (!(error instanceof ConnectionCut) || tries === mostTries) throw error;
      }
    }
  }

  adopt(peer: Peer): void {
    this.peer = peer;
    if (this.status.kind !== "live") this.#setStatus({ kind: "live" });
  }

  /** `closing` is what the host said as it ended, and `mine` whether this view caused that. */
  lose(closing: Closing | null, mine: boolean): void {
    this.peer = null;
    if (this.status.kind === "closed") return;
    // The view that asked for a restart is about to be replaced itself, and its successor starts the host.
    const replaced =
      closing?.reason === "upgrade" || closing?.reason === "moved" || (closing?.reason === "restart" && !mine);
    if (closing && !replaced) {
      this.#rest(closing);
      return;
    }
    this.#setStatus({ kind: "reconnecting", planned: replaced });
    void this.#recover(Date.now() + (replaced && closing?.by && !mine ? SUCCESSOR_GRACE_MS : 0), 25);
  }

  /**
   * Waits out a reconnect, or wakes a resting conversation. All requests wait on one promise, so that they go out in
   * the order in which they were made. While `persists`, a host that does not answer is waited for.
   */
  revived(persists: () => boolean): Promise<Peer> {
    this.#revival ??= this.#revive(persists).finally(() => {
      this.#revival = null;
    });
    return this.#revival;
  }

  /** Gives up a wait for someone else's host, whose connection may be dead. */
  stopAwaiting(): void {
    if (this.#connecting?.mode === "await") this.#connecting.giveUp.abort();
  }

  close(): void {
    this.#setStatus({ kind: "closed" });
    this.#connecting?.giveUp.abort();
  }

  #connect(mode: DialMode): Promise<void> {
    if (!this.#connecting) {
      const giveUp = new AbortController();
      const done = this.#parts.attach(mode, giveUp).finally(() => {
        this.#connecting = null;
      });
      this.#connecting = { mode, done, giveUp };
    }
    return this.#connecting.done;
  }

  async #recover(startAfter: number, pause: number): Promise<void> {
    const mode = Date.now() < startAfter ? "join" : "recover";
    try {
      await this.#connect(mode);
    } catch (error) {
      if (this.status.kind !== "reconnecting") return;
      if (isRefusal(error) && error.kind !== "unavailable") this.#rest(null, messageOf(error));
      else this.#later(pause, () => this.#recover(startAfter, Math.min(pause * 1.5, mode === "join" ? 200 : 2000)));
    }
  }

  #rest(closing: Closing | null, problem?: string): void {
    this.#setStatus({ kind: "resting", closing, problem });
    if (closing?.reason !== "deleted") this.#awaitHost(0);
  }

  /** The wait ends early only if the way to the host is lost. */
  #awaitHost(after: number): void {
    if (this.status.kind !== "resting") return;
    this.#later(after, () => this.#connect("await").catch(() => this.#awaitHost(AWAIT_AGAIN_MS)));
  }

  async #revive(persists: () => boolean): Promise<Peer> {
    while (!this.peer) {
      const persist = persists();
      const { status } = this;
      if (status.kind === "closed") throw new ConnectionCut();
      if (status.kind !== "resting") await this.#nextStatus();
      else if (this.#connecting) {
        this.stopAwaiting();
        await this.#connecting.done.catch(() => {});
      } else {
        await this.#connect(status.closing?.reason === "restart" || persist ? "recover" : "open").catch((error) => {
          const mayPass = isRefusal(error, "unavailable")
            ? persist || this.#parts.remote()
            : persist && isRefusal(error, "locked");
          if (!mayPass) throw error;
          return new Promise((resolve) => setTimeout(resolve, AWAIT_AGAIN_MS));
        });
      }
    }
    return this.peer;
  }

  #nextStatus(): Promise<void> {
    return new Promise((resolve) => {
      this.#wakeRevival = resolve;
    });
  }

  #later(ms: number, run: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(run, ms);
  }

  #setStatus(status: LinkStatus): void {
    clearTimeout(this.#timer);
    this.status = status;
    this.#parts.onStatus(status);
    this.#wakeRevival?.();
  }
}
