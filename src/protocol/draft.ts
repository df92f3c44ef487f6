import { limits } from "./limits.ts";
import type { Link, LinkUpdate } from "./link.ts";
import { isCommand } from "./outcome.ts";

export interface DraftComposer {
  read(): string;
  /** Shows text that came from elsewhere. It must not be reported back through `typed`. */
  write(text: string): void;
}

/** Keeps a composer and the conversation's draft in step, and never writes over what was typed in this view. */
export class DraftSync {
  readonly #link: Link;
  readonly #composer: DraftComposer;
  readonly stop: () => void;
  #typedHere: boolean;
  #unsent = false;
  #sending: Promise<void> | null = null;

  constructor(link: Link, composer: DraftComposer) {
    this.#link = link;
    this.#composer = composer;
    this.#typedHere = composer.read() !== "";
    this.stop = link.subscribe((update) => this.#follow(update));
    if (this.#typedHere) this.typed();
    else this.#adopt();
  }

  /** Call after each change that the user makes to the composer, its emptying by a send included. */
  typed(): void {
    this.#typedHere = this.#composer.read() !== "";
    this.#unsent = true;
    void this.flush();
  }

  /** Resolves once the host has what was typed, or cannot be reached. One request is under way at a time. */
  flush(): Promise<void> {
    this.#sending ??= this.#send().finally(() => {
      this.#sending = null;
      if (this.#unsent && this.#link.status.kind === "live") void this.flush();
    });
    return this.#sending;
  }

  async #send(): Promise<void> {
    while (this.#unsent && this.#link.status.kind === "live") {
      this.#unsent = false;
      const typed = this.#composer.read();
      // A half-typed command is no draft: it would reach the next view as stray text.
      const text = typed === "/" || isCommand(typed) || typed.length > limits.message ? "" : typed;
      const { draft } = this.#link.state;
      const clearsAnothersText = text === "" && typed !== "" && draft.by !== this.#link.view.id;
      if (text !== draft.text && !clearsAnothersText) await this.#link.request("draft/set", { text }).catch(() => {});
    }
  }

  #follow(update: LinkUpdate): void {
    if (update.type === "link/snapshot") {
      if (this.#typedHere || this.#unsent) this.typed();
      else this.#adopt();
    } else if (update.type === "draft/changed" && update.draft.by !== this.#link.view.id) {
      if (update.sent === this.#composer.read().trim()) this.#typedHere = false;
      if (!this.#typedHere) this.#adopt();
    }
  }

  #adopt(): void {
    const { text } = this.#link.state.draft;
    if (text !== this.#composer.read()) this.#composer.write(text);
  }
}
