import type { ApprovalMode } from "../protocol/permissions.ts";
import type { QueuedPrompt, RunningTool } from "../protocol/state.ts";
import type { Kin } from "../store/saved.ts";
import { pauseIfLong } from "../store/steps.ts";
import { WRITE_AGAIN_MS } from "./backlog.ts";
import type { Journal } from "./journal.ts";

/** With the time that a write takes, this keeps what a crash can lose under half a second. */
const INTERVAL_MS = 300;
const LONGEST_INPUT = 64 * 1024;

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
      if (type === "turn/ended") journal.store.foldSaved();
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
    const [running = null, ...alongside] = (coming.running ?? state.running).map(withoutLongInput);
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
    this.#timer ??= setTimeout(
      () => pauseIfLong(this.#journal.state.reply?.text).then(() => this.flush()),
      INTERVAL_MS,
    );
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

/** The model's call is in the log, and the next host needs only to know which one had begun. */
function withoutLongInput(running: RunningTool): RunningTool {
  const { call, byUser } = running;
  const texts = call.form === "native" ? Object.values(Object(call.input)) : [call.body];
  if (byUser || !texts.some((text) => typeof text === "string" && text.length > LONGEST_INPUT)) return running;
  return { ...running, call: call.form === "native" ? { ...call, input: {} } : { ...call, body: "" } };
}
