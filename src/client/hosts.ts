import type { Places } from "../config/places.ts";
import { ConnectionCut, Peer } from "../protocol/peer.ts";
import type { HostStatus } from "../protocol/requests.ts";
import { connectToHost } from "./connect.ts";
import { hostRecords } from "./records.ts";

/** `null` when the conversation has no host. A frozen one is refused. */
export async function hostStatus(places: Places, id: string): Promise<HostStatus | null> {
  const channel = await connectToHost(places, id);
  if (!channel) return null;
  const peer = new Peer(channel, {});
  const status = await peer.request<HostStatus>("host/status", {}).catch(() => null);
  peer.close();
  return status;
}

/** The conversations that have a host's record, in order. */
export function recordedConversations(places: Places): string[] {
  return [...new Set(hostRecords(places).map(({ conversation }) => conversation))].sort();
}

/** The hosts that answer. */
export async function liveHosts(places: Places): Promise<HostStatus[]> {
  const statuses = await Promise.all(
    recordedConversations(places).map((id) => hostStatus(places, id).catch(() => null)),
  );
  return statuses.filter((status) => status !== null);
}

/** Resolves once the lock is free; `false` when there was no host. */
export async function stopHost(places: Places, id: string, reason: "stop" | "released"): Promise<boolean> {
  const channel = await connectToHost(places, id);
  if (!channel) return false;
  const peer = new Peer(channel, {});
  try {
    await peer.request("host/stop", { reason });
  } catch (error) {
    if (!(error instanceof ConnectionCut)) throw error;
  } finally {
    peer.close();
  }
  return true;
}
