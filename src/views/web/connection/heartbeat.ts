import type { Link } from "../../../protocol/link.ts";

const BEAT_MS = 20_000;
const ANSWER_MS = 4000;

/**
 * After sleep or a change of network a socket can be dead and still look open. This asks the host now and then, and
 * whenever the page wakes, and reconnects if nothing at all arrives. `isUploading` excuses a late answer.
 */
export function keepAlive(link: Link, isUploading: () => boolean, signal: AbortSignal): void {
  let deadline: ReturnType<typeof setTimeout> | undefined;
  const heard = (): void => {
    clearTimeout(deadline);
    deadline = undefined;
  };
  const check = (): void => {
    if (link.status.kind !== "live" || deadline !== undefined) return;
    deadline = setTimeout(() => {
      heard();
      if (!isUploading()) link.reconnect();
    }, ANSWER_MS);
    link.request("host/status", {}).then(heard, heard);
  };

  const beat = setInterval(check, BEAT_MS);
  link.subscribe(heard);
  for (const event of ["online", "focus", "pageshow"]) addEventListener(event, check, { signal });
  document.addEventListener("visibilitychange", check, { signal });
  signal.addEventListener("abort", () => clearInterval(beat));
}
