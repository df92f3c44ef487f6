import { goesOn, mergeDrafts, type Version } from "./draft-merge.ts";
import { newId } from "./id.ts";
import { limits } from "./limits.ts";
import type { Link } from "./link.ts";
import { isCommand } from "./outcome.ts";
import { type Draft, NO_DRAFT } from "./state.ts";

export interface DraftComposer {
  read(): string;
  /** Shows text that came from elsewhere. It must not be reported back through `typed`. */
  write(text: string): void;
}

type Revision = Pick<Draft, "id" | "text" | "revision">;

/** Where a composer stood with the draft. A page keeps this over a reload. */
export interface DraftStanding {
  /** The revision that the composer's text was made from. */
  base: Revision;
  mine: Version;
  /** The last revision that was offered to the host, which may or may not have taken it. */
  offered: Revision | null;
}

/** An answer can put a prompt in the composer, as a rewind's does. An Enter that comes this soon was not meant for it. */
export const DOUBLE_PRESS_MS = 500;

const REMEMBERED_REVISIONS = 200;

/** Keeps a composer and the conversation's draft in step. Neither ever writes over what was typed in the other. */
export class DraftSync {
  readonly stop: () => void;
  readonly #link: Link;
  readonly #composer: DraftComposer;
  #base: Revision;
  #mine: Version;
  #offered: Revision | null;
  #earlier: string[] = [];
  #emptied: Version | null = null;
  #typedHere = false;
  #holdsCommand = false;
  #stopped = false;
  #syncing: Promise<void> | null = null;

  constructor(link: Link, composer: DraftComposer, kept?: DraftStanding) {
    this.#link = link;
    this.#composer = composer;
    this.#base = kept?.base ?? NO_DRAFT;
    this.#mine = kept?.mine ?? { id: newId(), text: "" };
    this.#offered = kept?.offered ?? null;
    const unsubscribe = link.subscribe(({ type }) => {
      if (type === "link/snapshot" || type === "draft/changed") void this.flush();
    });
    this.stop = () => {
      this.#stopped = true;
      unsubscribe();
    };
    this.typed();
    // What was kept had been in the draft, where other views have had their say on it.
    if (this.#mine.text === kept?.base.text) this.#typedHere = false;
    this.#takeIn();
  }

  get standing(): DraftStanding {
    return { base: this.#base, mine: this.#mine, offered: this.#offered };
  }

  /** The id of the draft that this text was, until the composer was emptied to send it. */
  idOf(text: string): string | undefined {
    return this.#emptied?.text === text ? this.#emptied.id : undefined;
  }

  /** Call after each change that the user makes to the composer, its emptying by a send included. */
  typed(): void {
    const typed = this.#composer.read();
    const before = this.#mine;
    // A half-typed command is no draft: it would reach the next view as stray text.
    this.#holdsCommand = typed === "/" || isCommand(typed) || typed.length > limits.message;
    if (this.#holdsCommand && !this.#typedHere) return;
    const text = this.#holdsCommand ? "" : typed;
    this.#typedHere = text !== "";
    if (text !== before.text) this.#mine = { id: goesOn(before.text, text) ? before.id : newId(), text };
    if (text === "" && before.text !== "") this.#emptied = before;
    queueMicrotask(() => void this.flush());
  }

  /** Resolves once the host has what was typed, or cannot be reached. One request is under way at a time. */
  flush(): Promise<void> {
    if (this.#syncing) return this.#syncing;
    this.#takeIn();
    if (!this.#hasNews()) return Promise.resolve();
    this.#syncing = this.#offer().then((again) => {
      this.#syncing = null;
      return again ? this.flush() : undefined;
    });
    return this.#syncing;
  }

  #hasNews(): boolean {
    const { status, state } = this.#link;
    const isCurrent = !this.#stopped && status.kind === "live" && state.draft.revision === this.#base.revision;
    return isCurrent && this.#mine.text !== this.#base.text;
  }

  /** Resolves with whether anything has changed that another look could act on. */
  async #offer(): Promise<boolean> {
    const offered = { ...this.#mine, revision: newId() };
    const base = this.#base.revision;
    this.#offered = offered;
    const taken = await this.#link.request("draft/set", { ...offered, base }).catch(() => false);
    if (taken) this.#rebase(offered);
    return taken || this.#link.state.draft.revision !== base;
  }

  #takeIn(): void {
    const theirs = this.#link.state.draft;
    if (this.#stopped || theirs.revision === this.#base.revision) return;
    // The second case is a host that was killed before it saved the latest keys.
    if (theirs.revision === this.#offered?.revision || this.#earlier.includes(theirs.revision)) {
      this.#rebase(theirs);
      return;
    }
    const wasSent = theirs.sent.includes(this.#base.id) && theirs.id !== this.#base.id;
    const wouldErase = this.#typedHere && !wasSent && !theirs.text.includes(this.#mine.text);
    if (this.#holdsCommand || (wouldErase && this.#mine.text === this.#base.text)) return;

    const merged = mergeDrafts(this.#base, this.#mine, theirs, wasSent || !this.#typedHere);
    if (merged.text !== this.#mine.text) this.#composer.write(merged.text);
    if (merged.text === theirs.text) this.#typedHere &&= merged.text === this.#mine.text;
    this.#mine = { id: merged.id, text: merged.text };
    this.#rebase(theirs);
  }

  #rebase({ id, text, revision }: Revision): void {
    this.#earlier = [...this.#earlier.slice(-REMEMBERED_REVISIONS), this.#base.revision];
    this.#base = { id, text, revision };
  }
}

/** Puts a text in the place of the draft that this view sees. Resolves with whether that was still the draft. */
export function replaceDraft(link: Link, text: string): Promise<boolean> {
  const { id, text: before, revision: base } = link.state.draft;
  return link.request("draft/set", { text, id: goesOn(before, text) ? id : newId(), revision: newId(), base });
}
