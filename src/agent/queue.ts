import { limits, refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { QueuedPrompt } from "../protocol/state.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { sum } from "./context/tokens.ts";
import type { Journal } from "./journal.ts";

/** The prompts that wait for a turn. A change is on disk before a view hears of it. */
export class PromptQueue {
  readonly #journal: Journal;
  readonly #checkpoint: Checkpoint;

  constructor(journal: Journal, checkpoint: Checkpoint) {
    this.#journal = journal;
    this.#checkpoint = checkpoint;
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

  update(id: string, change: Partial<QueuedPrompt>): void {
    const old = this.#find(id);
    refuseOver(limits.message, change.text?.length ?? 0, "The message");
    this.#save(this.prompts.map((prompt) => (prompt === old ? { ...old, ...change } : prompt)));
  }

  drop(id: string): void {
    const dropped = this.#find(id);
    this.#save(this.prompts.filter((prompt) => prompt !== dropped));
  }

  /** The prompt is in the log now. Should this not reach the disk, its id there keeps it from being sent twice. */
  taken(id: string): void {
    if (!this.prompts.some((prompt) => prompt.id === id)) return;
    this.show(this.prompts.filter((prompt) => prompt.id !== id));
    this.#checkpoint.soon();
  }

  /** Makes every prompt wait for the user, or go on. A restored queue is always held, so this is not saved. */
  hold(held: boolean): void {
    if (this.prompts.length > 0) this.show(this.prompts.map((prompt) => ({ ...prompt, held })));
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
    this.#checkpoint.write({ queue: prompts });
    this.show(prompts);
  }

  #find(id: string): QueuedPrompt {
    const found = this.prompts.find((prompt) => prompt.id === id);
    if (!found) throw new Refusal("missing", "That prompt has left the queue.");
    return found;
  }
}
