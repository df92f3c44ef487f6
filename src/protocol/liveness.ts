import type { Peer } from "./peer.ts";
import { Pulse } from "./pulse.ts";
import type { Result } from "./requests.ts";

export interface LivenessParts {
  remote(): boolean;
  /** Whether the view waits for something of its host. */
  waits(): boolean;
  hasPending(): boolean;
  onChange(): void;
}

/** A remote connection is given up after this long a silence. The time doubles while that does not help. */
const PATIENCE_MS = { first: 5000, most: 80_000 };
const LOCAL_ATTACH_MS = 30_000;

/** What a link knows of whether its host answers, and how long it waits for one that does not. */
export class Liveness {
  silent = false;
  readonly #parts: LivenessParts;
  #pulse: Pulse | null = null;
  #patience = PATIENCE_MS.first;
  /** How far the host's clock is ahead. */
  #skew = 0;

  constructor(parts: LivenessParts) {
    this.#parts = parts;
  }

  get attachMs(): number {
    return this.#parts.remote() ? 2 * this.#patience : LOCAL_ATTACH_MS;
  }

  get hostTime(): number {
    return Date.now() + this.#skew;
  }

  setClock(hostTime: number): void {
    this.#skew = this.#parts.remote() ? hostTime - Date.now() : 0;
  }

  listenTo(peer: Peer): void {
    const { remote, waits, hasPending } = this.#parts;
    this.#pulse?.stop();
    this.#pulse = new Pulse({
      matters: () => remote() || waits(),
      probe: async () => {
        this.setClock((await peer.request<Result<"host/ping">>("host/ping", {})).now);
        if (!hasPending()) this.#patience = PATIENCE_MS.first;
      },
      report: (quietMs) => {
        this.#setSilent(quietMs > 0);
        if (!remote() || quietMs < this.#patience) return;
        // A large message on a slow network looks like silence too, and must get through in the end.
        this.bePatient();
        peer.close();
      },
    });
    this.#pulse.wake();
  }

  heard(): void {
    this.#pulse?.heard();
  }

  /** Call when the view may have begun to wait. */
  wake(): void {
    this.#pulse?.wake();
  }

  probeNow(): void {
    this.#pulse?.probeNow();
  }

  bePatient(): void {
    this.#patience = Math.min(2 * this.#patience, PATIENCE_MS.most);
  }

  stop(): void {
    this.#pulse?.stop();
    this.silent = false;
  }

  #setSilent(silent: boolean): void {
    if (silent === this.silent) return;
    this.silent = silent;
    this.#parts.onChange();
  }
}
