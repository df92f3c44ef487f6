import type { QueuedPrompt } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";

/** With the time that a write takes, this keeps what a crash can lose under half a second. */
const INTERVAL_MS = 300;

/** Keeps the live state that is not in the log in `segue.json`, for the host that follows a crash. */
export class Checkpoint {
  readonly #journal: Journal;
  #timer: NodeJS.Timeout | null = null;

  constructor(journal: Journal) {
    this.#journal = journal;
    journal.subscribe(({ type }) => {
      // A call must be known to have begun before it can have any effect.
      if (type === "tool/started") this.now();
      else if (type === "reply/grew" || type === "tool/output" || type === "draft/changed") this.soon();
    });
  }

  /** Throws if the disk refuses. */
  write(queue: QueuedPrompt[] = this.#journal.state.queue.prompts): void {
    const { draft, reply, running } = this.#journal.state;
    this.#journal.store.save({ draft: draft.text, queue, reply, running });
  }

  soon(): void {
    this.#timer ??= setTimeout(() => this.now(), INTERVAL_MS);
  }

  now(): void {
    if (this.#timer) clearTimeout(this.#timer);
    this.#timer = null;
    try {
      this.write();
    } catch {
      // The next write to the log meets the same trouble, and reports it.
    }
  }

  flush(): void {
    if (this.#timer) this.now();
  }
}
