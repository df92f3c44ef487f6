import type { Places } from "../../config/places.ts";
import { Peer } from "../../protocol/peer.ts";
import type { HostStatus } from "../../protocol/requests.ts";
import { declareView } from "../../protocol/views.ts";
import { connectToHost } from "./connect.ts";

/** `null` when the conversation has no host. Rejects for a frozen host, and when the signal aborts. */
export async function statusOfHost(places: Places, id: string, signal: AbortSignal): Promise<HostStatus | null> {
  const channel = await connectToHost(places, id, { signal });
  if (!channel) return null;
  const peer = new Peer(channel, {});
  signal.addEventListener("abort", () => peer.close());
  const status = await askStatus(peer).catch(() => null);
  peer.close();
  if (!status) signal.throwIfAborted();
  return status;
}

/** Fills in what a host of protocol 1 leaves out. */
export async function askStatus(peer: Peer): Promise<HostStatus> {
  const { title = null, messages = 0, views, ...status } = await peer.request<HostStatus>("host/status", {});
  return { ...status, title, messages, views: views.map((view) => ({ ...declareView(view.id, view.kind), ...view })) };
}
