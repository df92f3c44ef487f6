import type { Places } from "../../config/places.ts";
import { watchFolder } from "../watch-folder.ts";

/** A socket's file appears a moment before the host listens on it, and nothing marks the end of that moment. */
const ECHOES_MS = [25, 250, 2500];

/** Calls `onChange` whenever a host may have come or gone. */
export function watchRuntime(places: Places, onChange: () => void, signal: AbortSignal): void {
  if (signal.aborted) return;
  const echoes = ECHOES_MS.map((ms) => setTimeout(onChange, ms));
  signal.addEventListener("abort", () => echoes.forEach(clearTimeout));
  const changed = (name: string | null): void => {
    if (name !== null && !/\.(sock|host\.json)$/.test(name)) return;
    for (const echo of echoes) echo.refresh();
    onChange();
  };
  watchFolder(() => places.runtime, changed, signal);
}

/** Runs `look` now, and again whenever a host may have come or gone, until it gives something other than `null`. */
export async function lookUntil<Found>(
  places: Places,
  look: () => Promise<Found | null>,
  { signal, alsoAfterMs = [] }: { signal?: AbortSignal; alsoAfterMs?: number[] },
): Promise<Found> {
  const done = new AbortController();
  let wake = (): void => {};
  const changed = (): void => wake();
  const timers = alsoAfterMs.map((ms) => setTimeout(changed, ms));
  signal?.addEventListener("abort", changed);
  watchRuntime(places, changed, done.signal);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const change = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const found = await look();
      if (found !== null) return found;
      await change;
    }
  } finally {
    done.abort();
    timers.forEach(clearTimeout);
    signal?.removeEventListener("abort", changed);
  }
}
