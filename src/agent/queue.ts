import { limits, refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { QueuedSeen } from "../protocol/seen.ts";
import type { QueuedPrompt } from "../protocol/state.ts";
import type { Autosave } from "./autosave.ts";
import { sum } from "./context/tokens.ts";
import type { Journal } from "./journal.ts";
import { requireBareShellCommand, requireNoCommand } from "./prompt-message.ts";

/** The prompts that wait for a turn. A change is on disk before a view hears of it. */
export class PromptQueue {
  readonly #journal: Journal;
  readonly #autosave: Autosave;

  constructor(journal: Journal, autosave: Autosave) {
    this.#journal = journal;
    this.#autosave = autosave;
  }

  get prompts(): QueuedPrompt[] {
    return this.#journal.state.queue.prompts;
  }

  add(prompt: QueuedPrompt): void {
    if (this.prompts.length >= limits.queuedPrompts) {
      throw new Refusal("tooLarge", `The queue is full at ${limits.queuedPrompts} prompts. Drop some with /queue.`);
    }
    this.#save([...this.prompts, prompt]);
  }

  /** The prompt that a view saw, if it is still here and unchanged. */
  find({ id, revision }: QueuedSeen): QueuedPrompt {
    const found = this.prompts.find((prompt) => prompt.id === id);
    if (!found) throw new Refusal("missing", "That prompt has left the queue.");
    if ((found.revision ?? 0) === revision) return found;
    throw new Refusal("conflict", "That prompt was edited in another view meanwhile. Look, and try again.");
  }

  /** Keeps a prompt from running while a view edits it. */
  open(seen: QueuedSeen, editor: string): void {
    this.change([this.find(seen)], { editor });
  }

  /** Ends a view's editing: of one prompt, which goes on waiting its turn, or of all, which then wait for the user. */
  close(editor: string, id?: string): void {
    const open = this.prompts.filter((prompt) => prompt.editor === editor && (id ?? prompt.id) === prompt.id);
    this.change(open, id === undefined ? { editor: undefined, held: true } : { editor: undefined });
  }

  edit(seen: QueuedSeen, text: string): void {
    const old = this.find(seen);
    refuseOver(limits.message, text.length, "The message");
    requireNoCommand(text, old.text);
    requireBareShellCommand(text, old.files);
    const edited = { ...old, text, revision: seen.revision + 1, editor: undefined };
    this.#save(this.prompts.map((prompt) => (prompt === old ? edited : prompt)));
  }

  drop(seen: QueuedSeen): void {
    const dropped = this.find(seen);
    this.#save(this.prompts.filter((prompt) => prompt !== dropped));
  }

  /** A restored queue is held, and has no editors or steers, so these changes are not saved. */
  change(prompts: QueuedPrompt[], change: Pick<QueuedPrompt, "held" | "steer" | "editor">): void {
    const changed = new Set(prompts);
    if (changed.size > 0)
      this.show(this.prompts.map((prompt) => (changed.has(prompt) ? { ...prompt, ...change } : prompt)));
  }

  /** The turn that these prompts were for has ended. Each gets a turn of its own, ahead of the others. */
  endSteering(): void {
    const late = this.prompts.filter(({ steer }) => steer);
    if (late.length === 0) return;
    this.show([
      ...late.map((prompt) => ({ ...prompt, steer: undefined })),
      ...this.prompts.filter(({ steer }) => !steer),
    ]);
  }

  /** The prompt is in the log now. Should this not reach the disk, its id there keeps it from being sent twice. */
  taken(id: string): void {
    if (!this.prompts.some((prompt) => prompt.id === id)) return;
    this.show(this.prompts.filter((prompt) => prompt.id !== id));
    this.#autosave.soon();
  }

  /** Makes every prompt wait for the user. */
  hold(): void {
    this.change(this.prompts, { held: true });
  }

  show(prompts: QueuedPrompt[]): void {
    this.#journal.emit({ type: "queue/changed", queue: { prompts, held: prompts.some(({ held }) => held) } });
  }

  #save(prompts: QueuedPrompt[]): void {
    // The whole queue is in every snapshot, and a view cannot take one that is larger than a frame.
    refuseOver(
      limits.queuedText,
      sum(prompts, ({ text }) => text.length),
      "The text in the queue",
    );
    this.#autosave.write({ queue: prompts });
    this.show(prompts);
  }
}
