import type { ApprovalMode } from "../protocol/permissions.ts";
import type { QueuedPrompt, RunningTool } from "../protocol/state.ts";
import type { Kin } from "../store/saved.ts";
import { WRITE_AGAIN_MS } from "./backlog.ts";
import type { Journal } from "./journal.ts";

/** With the time that a write takes, this keeps what a crash can lose under half a second. */
const INTERVAL_MS = 300;

/** Keeps the live state that is not in the log in `segue.json`, for the host that follows a crash. */
export class Autosave {
  /** The approval mode that the conversation comes back in. */
  mode: ApprovalMode | undefined;
  kin: Kin | undefined;
  readonly #journal: Journal;
  #timer: NodeJS.Timeout | null = null;
  #refused = false;

  constructor(journal: Journal) {
    this.#journal = journal;
    journal.subscribe(({ type }) => {
      if (type === "reply/grew" || type === "tool/output" || type === "draft/changed") this.soon();
    });
  }

  /** The disk has refused the draft, so the host's memory alone holds it. */
  get holdsDraft(): boolean {
    return this.#refused && this.#journal.state.draft.text !== "";
  }

  /** Saves the state as it is about to be. Throws if the disk refuses. */
  write(coming: { queue?: QueuedPrompt[]; running?: RunningTool[] } = {}): void {
    const { state, store } = this.#journal;
    const { text: draft, by: _by, ...draftMarks } = state.draft;
    const [running = null, ...alongside] = coming.running ?? state.running;
    store.save({
      ...this.kin,
      mode: this.mode,
      draft,
      draftMarks,
      queue: coming.queue ?? state.queue.prompts,
      reply: state.reply,
      running,
      alongside,
    });
    this.#refused = false;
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
      this.#refused = true;
      if (!this.#journal.store.closed) this.#timer = setTimeout(() => this.flush(), WRITE_AGAIN_MS).unref();
    }
  }
}
