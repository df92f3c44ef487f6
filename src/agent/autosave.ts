import type { QueuedPrompt, RunningTool } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";

/** With the time that a write takes, this keeps what a crash can lose under half a second. */
const INTERVAL_MS = 300;

/** Keeps the live state that is not in the log in `segue.json`, for the host that follows a crash. */
export class Autosave {
  readonly #journal: Journal;
  #timer: NodeJS.Timeout | null = null;

  constructor(journal: Journal) {
    this.#journal = journal;
    journal.subscribe(({ type }) => {
      if (type === "reply/grew" || type === "tool/output" || type === "draft/changed") this.soon();
    });
  }

  /** Saves the state as it is about to be. Throws if the disk refuses. */
  write(coming: { queue?: QueuedPrompt[]; running?: RunningTool[] } = {}): void {
    const { state, store } = this.#journal;
    const { text: draft, by: _by, ...draftMarks } = state.draft;
    const [running = null, ...alongside] = coming.running ?? state.running;
    store.save({
      draft,
      draftMarks,
      queue: coming.queue ?? state.queue.prompts,
      reply: state.reply,
      running,
      alongside,
    });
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
