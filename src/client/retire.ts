import { newId } from "../protocol/id.ts";
import { Peer } from "../protocol/peer.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { Hosts } from "./hosts.ts";

const OLD_PROTOCOLS = [2, 1];
/** A build's time is when it was made, so an old release that was installed from source lately would seem newer. */
const NEWER_BUILD = Number.MAX_SAFE_INTEGER;
const BUSY_AFTER_MS = 3000;

/**
 * Has a host of an earlier protocol make way, by attaching as a newer build: the host then ends once it is idle, and leaves its
 * carry file. Refuses if the host is busy. A host of a later protocol is left as it is.
 */
export async function retireOldHost(hosts: Hosts, conversation: string): Promise<void> {
  const channel = await hosts.dial({ conversation }, "join").catch((error) => {
    if (!isRefusal(error, "unavailable")) throw error;
  });
  if (!channel) return;
  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    const peer = new Peer(channel, { close: resolve });
    const view = { id: newId(), kind: "api", can: [], needs: [], parked: false };
    const attach = (protocol: number): Promise<unknown> =>
      peer.request("view/attach", { protocol, build: NEWER_BUILD, conversation, view });
    Promise.any(OLD_PROTOCOLS.map(attach)).catch(() => resolve());
    timer = setTimeout(() => reject(busy(conversation)), BUSY_AFTER_MS);
  }).finally(() => {
    clearTimeout(timer);
    channel.close();
  });
}

function busy(conversation: string): Refusal {
  return new Refusal(
    "conflict",
    `An older version of Segue hosts ${conversation}, and is busy with a turn, an approval, a job or a script. ` +
      `Try again once that is over, or end it now with "segue stop ${conversation}".`,
  );
}
