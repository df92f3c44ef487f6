import type { View } from "../view.ts";

/** A view is in use for this long after its user's last key, click or scroll. */
export const IN_USE_MS = 60_000;
/** A user who reloads a page, or moves to another view, is back within this time. */
export const COMEBACK_MS = 5000;

/** Knows whether a person is at any view. Being attached says little: terminals and tabs are left open for days. */
export class Presence {
  readonly #attached: () => View[];
  readonly #usedAt = new WeakMap<View, number>();
  #awayAt = 0;

  constructor(attached: () => View[]) {
    this.#attached = attached;
  }

  get anyInUse(): boolean {
    return this.#attached().some((view) => this.isInUse(view));
  }

  /** How long until the user counts as away, if they do nothing more. 0 once they do. */
  get msUntilAway(): number {
    this.update();
    return Math.max(0, this.#awayAt - Date.now());
  }

  isInUse(view: View): boolean {
    return this.#inUseUntil(view) > Date.now();
  }

  note(view: View, present: boolean): void {
    if (present) this.#usedAt.set(view, Date.now());
    else this.#usedAt.delete(view);
    this.update();
  }

  /** Call when views have come, gone or been parked. */
  update(): void {
    const now = Date.now();
    const until = Math.max(...this.#attached().map((view) => this.#inUseUntil(view)));
    this.#awayAt = until > now ? until : Math.min(this.#awayAt, now + COMEBACK_MS);
  }

  #inUseUntil(view: View): number {
    const usedAt = this.#usedAt.get(view);
    return usedAt === undefined || view.info.parked ? 0 : usedAt + IN_USE_MS;
  }
}
