import type { PresenceReporter } from "../../../protocol/presence.ts";

/** Not `scroll`, which a growing reply causes too. */
const USES = ["keydown", "pointerdown", "pointermove", "wheel"];

/** Reports the user's comings and goings in this page until the signal aborts. */
export function reportPresence(presence: PresenceReporter, signal: AbortSignal): void {
  const report = (): void => (document.hidden ? presence.hidden() : presence.used());
  for (const event of USES) addEventListener(event, report, { signal, capture: true, passive: true });
  document.addEventListener("visibilitychange", report, { signal });
  report();
}
