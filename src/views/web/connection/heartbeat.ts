import type { Link } from "../../../protocol/link.ts";

const BEAT_MS = 20_000;
const ANSWER_MS = { onWaking: 4000, otherwise: 15_000 };

/**
 * After sleep or a change of network a socket can be dead and still look open. This asks the host now and then, and
 * whenever the page wakes, and reconnects if nothing at all arrives. `isUploading` excuses a late answer.
 */
export function keepAlive(link: Link, isUploading: () => boolean, signal: AbortSignal): void {
  let deadline: ReturnType<typeof setTimeout> | undefined;
  const heard = (): void => clearTimeout(deadline);
  const check = (patience: number): void => {
    if (link.status.kind !== "live") return;
    clearTimeout(deadline);
    deadline = setTimeout(() => {
      if (!isUploading()) link.reconnect();
    }, patience);
    link.request("host/status", {}).then(heard, heard);
  };

  const beat = setInterval(() => check(ANSWER_MS.otherwise), BEAT_MS);
  const woke = (): void => check(ANSWER_MS.onWaking);
  link.subscribe(heard);
  for (const event of ["online", "focus", "pageshow"]) addEventListener(event, woke, { signal });
  document.addEventListener("visibilitychange", woke, { signal });
  signal.addEventListener("abort", () => clearInterval(beat));
}
