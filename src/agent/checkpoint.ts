import type { Saved } from "../store/saved.ts";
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
      if (type === "reply/grew" || type === "tool/output" || type === "draft/changed") this.soon();
    });
  }

  /** Saves the state as it is about to be. Throws if the disk refuses. */
  write(coming: Partial<Saved> = {}): void {
    const { draft, queue, reply, running } = this.#journal.state;
    this.#journal.store.save({ draft: draft.text, queue: queue.prompts, reply, running, ...coming });
  }

  soon(): void {
    this.#timer ??= setTimeout(() => this.flush(), INTERVAL_MS);
  }

  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = null;
    try {
      this.write();
    } catch {
      // The next write to the log meets the same trouble, and reports it.
    }
  }
}
