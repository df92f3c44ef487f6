import type { Message } from "../protocol/message.ts";
import type { Notice } from "../protocol/state.ts";
import type { ConversationStore } from "../store/conversation-store.ts";
import { markOf } from "../store/saved.ts";

/** Nothing tells when a disk has room again, so a refused write is tried this often. */
export const WRITE_AGAIN_MS = 2000;

export interface BacklogParts {
  store: ConversationStore;
  /** Tries to write the backlog, and throws if the disk refuses. */
  retry(): void;
  notice(level: Notice["level"], text: string): void;
}

/** What the agent did and the log does not have yet. While the disk refuses it, a copy waits for the next host. */
export class Backlog {
  readonly messages: Message[] = [];
  readonly #parts: BacklogParts;
  /** From the first refusal: the log's mark then, and every message since, written or not. */
  #stall: { mark: string; all: Message[]; timer: NodeJS.Timeout; isCopied?: boolean } | null = null;

  constructor(parts: BacklogParts) {
    this.#parts = parts;
  }

  add(message: Message): void {
    this.messages.push(message);
    this.#stall?.all.push(message);
    this.#copy();
  }

  writeWith(write: (message: Message) => void): void {
    for (let owed = this.messages[0]; owed; owed = this.messages[0]) {
      write(owed);
      this.messages.shift();
    }
    this.#parts.store.held.settle();
    if (!this.#stall) return;
    clearInterval(this.#stall.timer);
    this.#stall = null;
    this.#parts.notice("info", "What the disk had refused is saved now.");
  }

  /** Call when the disk has refused. */
  stall(): void {
    if (this.#stall || this.messages.length === 0) return;
    const { store, retry } = this.#parts;
    const timer = setInterval(() => {
      try {
        if (store.closed) clearInterval(timer);
        else retry();
      } catch {
        // The views have been told the cause.
      }
    }, WRITE_AGAIN_MS).unref();
    this.#stall = { mark: markOf(store.messages), all: [...this.messages], timer };
    this.#copy();
  }

  #copy(): void {
    if (!this.#stall) return;
    const { store, notice } = this.#parts;
    const isCopied = store.held.keep(this.#stall.mark, this.#stall.all);
    if (isCopied === this.#stall.isCopied) return;
    this.#stall.isCopied = isCopied;
    const kept = "The agent's latest work is not in the log yet. It is kept, and is saved once the disk takes it";
    notice("warning", isCopied ? `${kept}, by this host or the next.` : `${kept}, unless this host is stopped first.`);
  }
}
