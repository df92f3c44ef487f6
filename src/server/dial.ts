import { setTimeout as sleep } from "node:timers/promises";
import { dialHost } from "../client/dial.ts";
import type { Site } from "../client/site.ts";
import type { LineChannel } from "../protocol/lines.ts";
import type { DialMode } from "../protocol/link.ts";
import { isRefusal } from "../protocol/refusal.ts";

/** How long a terminal has to replace a host that was lost, so that the new one has the terminal's environment. */
export const GRACE_MS = 2000;

/** Dials a conversation that exists. The signal keeps it from starting a host that no one waits for any more. */
export async function dialPolitely(site: Site, id: string, mode: DialMode, signal?: AbortSignal): Promise<LineChannel> {
  const launch = { conversation: id, expect: "existing" } as const;
  for (const until = Date.now() + GRACE_MS; mode === "recover" && Date.now() < until; ) {
    try {
      return await dialHost(site, launch, "join");
    } catch (error) {
      if (!isRefusal(error, "unavailable")) throw error;
    }
    await sleep(50, undefined, { signal });
  }
  return dialHost(site, launch, mode);
}
