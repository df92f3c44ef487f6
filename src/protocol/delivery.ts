import type { Connector } from "./connector.ts";
import { ConnectionCut } from "./peer.ts";
import { mayGoToAnotherHost, type Pending } from "./pending.ts";
import { Refusal } from "./refusal.ts";
import type { Method, Params, Result } from "./requests.ts";

export interface DeliveryParts {
  remote(): boolean;
  connector: Connector;
  /** Names the host that the link is attached to. */
  epoch(): string;
  /** The request has begun to wait, or has ceased to. */
  onChange(request: Pending): void;
}

/** A request that is cut this often may be what cuts the connection. */
const MOST_TRIES = { remote: 50, local: 8 };

/** Gets a view's requests to its host, across cuts and changes of host, so that each acts once. */
export class Delivery {
  pending: readonly Pending[] = [];
  readonly #parts: DeliveryParts;
  /** The numbers of the pending requests that a host may have carried out. */
  readonly #unsure = new Set<number>();
  #requests = 0;

  constructor(parts: DeliveryParts) {
    this.#parts = parts;
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    const request = { number: ++this.#requests, since: Date.now(), method, params } as Pending;
    this.pending = [...this.pending, request];
    this.#parts.onChange(request);
    try {
      return await this.#deliver(request);
    } finally {
      this.#unsure.delete(request.number);
      this.pending = this.pending.filter((other) => other !== request);
      this.#parts.onChange(request);
    }
  }

  async #deliver<Answer>(request: Pending): Promise<Answer> {
    const { connector, remote } = this.#parts;
    /** The epoch of a host that may have carried the request out. */
    let lostIn: string | null = null;
    for (let tries = 1; ; tries++) {
      // A request that a frozen host may still carry out must not be reported as failed.
      const peer = connector.peer ?? (await connector.revived(() => this.#unsure.size > 0));
      const epoch = this.#parts.epoch();
      if (lostIn !== null && lostIn !== epoch && !mayGoToAnotherHost(request)) {
        throw new Refusal(
          "unavailable",
          "The host was lost during that command. Check its effect before you repeat it.",
        );
      }
      const ticket = { number: request.number, oldest: this.pending[0]?.number ?? request.number };
      try {
        return await peer.request(request.method, { ...request.params, ticket });
      } catch (error) {
        if (!(error instanceof ConnectionCut)) throw error;
        if (connector.hostMadeWay) continue;
        if (connector.status.kind === "resting" || tries >= MOST_TRIES[remote() ? "remote" : "local"]) throw error;
        lostIn ??= epoch;
        this.#unsure.add(request.number);
      }
    }
  }
}
