import { useSyncExternalStore } from "react";

/** State kept outside React, which components watch through `useWatched`. */
export class Observable {
  readonly #listeners = new Set<() => void>();

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  protected changed(): void {
    for (const listener of [...this.#listeners]) listener();
  }
}

/** Renders again only when what `select` gives has a new identity. */
export function useWatched<S extends Observable, T>(source: S, select: (source: S) => T): T {
  return useSyncExternalStore(source.subscribe, () => select(source));
}
