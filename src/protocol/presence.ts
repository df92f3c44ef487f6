import type { ConversationEvent } from "./events.ts";

/** The user has just `used` the view; it has been `hidden`; or it has `shown` a turn's end, so its device is awake. */
export const PRESENCE_SIGNS = ["used", "hidden", "shown"] as const;
export type PresenceSign = (typeof PRESENCE_SIGNS)[number];

const REPORT_EVERY_MS = 5000;

/** Tells a host whether a view's user is there, since most keys and all reading send it no request. */
export class PresenceReporter {
  readonly #send: (sign: PresenceSign) => void;
  #reportedAt = Number.NEGATIVE_INFINITY;

  constructor(send: (sign: PresenceSign) => void) {
    this.#send = send;
  }

  used(): void {
    if (Math.abs(Date.now() - this.#reportedAt) < REPORT_EVERY_MS) return;
    this.#reportedAt = Date.now();
    this.#send("used");
  }

  hidden(): void {
    this.#reportedAt = Number.NEGATIVE_INFINITY;
    this.#send("hidden");
  }

  /** The first use after a turn is always reported, since it means that the user has seen how the turn ended. */
  follow({ type }: ConversationEvent): void {
    if (type !== "turn/ended") return;
    this.#reportedAt = Number.NEGATIVE_INFINITY;
    this.#send("shown");
  }
}
