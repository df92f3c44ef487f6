import { dialCurrentHost } from "../client/current-host.ts";
import type { Hosts } from "../client/hosts.ts";
import type { LineChannel } from "../protocol/lines.ts";
import type { DialMode } from "../protocol/link.ts";

/** How long a terminal has to replace a host that was lost, so that the new one has the terminal's environment. */
export const GRACE_MS = 2000;

/** Dials a conversation that exists. The signal keeps the server from starting a host that no one waits for any more. */
export async function dialPolitely(
  hosts: Hosts,
  id: string,
  mode: DialMode,
  signal?: AbortSignal,
): Promise<LineChannel> {
  const launch = { conversation: id, expect: "existing" } as const;
  if (mode === "recover") {
    const grace = AbortSignal.timeout(GRACE_MS);
    try {
      return await dialCurrentHost(hosts, launch, "await", signal ? AbortSignal.any([signal, grace]) : grace);
    } catch (error) {
      if (error !== grace.reason) throw error;
    }
  }
  return dialCurrentHost(hosts, launch, mode, signal);
}
