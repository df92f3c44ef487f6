import { setMaxListeners } from "node:events";
import type { Places } from "../../config/places.ts";
import { Peer } from "../../protocol/peer.ts";
import { isRefusal } from "../../protocol/refusal.ts";
import type { HostStatus } from "../../protocol/requests.ts";
import { folderOf } from "../../store/ids.ts";
import { watchFolder } from "../watch-folder.ts";
import { connectToHost } from "./connect.ts";
import { hostRecords } from "./records.ts";
import { watchRuntime } from "./runtime.ts";
import { askStatus } from "./status.ts";

/** How long the first report waits for hosts that have not answered. */
const FIRST_REPORT_MS = 500;
/** A host's state changes a moment after its log does. */
const AFTER_WRITE_MS = 300;

/** Keeps a connection to each host. The runtime folder tells of a new host, and the connection's end of a lost one. */
export function watchHosts(places: Places, report: (hosts: HostStatus[]) => void, signal: AbortSignal): void {
  if (signal.aborted) return;
  const statuses = new Map<string, HostStatus>();
  const followed = new Set<string>();
  /** The hosts that the first report waits for; `null` once that is made. */
  let awaited: Set<string> | null = new Set();
  let scans = 0;

  const tell = (): void => {
    clearTimeout(patience);
    awaited = null;
    if (!signal.aborted) report([...statuses.values()]);
  };
  const note = (id: string, status: HostStatus | null): void => {
    const before = statuses.get(id) ?? null;
    if (status) statuses.set(id, status);
    else statuses.delete(id);
    awaited?.delete(id);
    if (awaited ? awaited.size === 0 : JSON.stringify(before) !== JSON.stringify(status)) tell();
  };
  const follow = async (id: string): Promise<void> => {
    followed.add(id);
    awaited?.add(id);
    // A scan passes over a host that is followed, so the follower looks again for any scan that it missed.
    for (let seen = -1; seen !== scans && !signal.aborted; note(id, null)) {
      seen = scans;
      await followHost(places, id, (status) => note(id, status), signal).catch(() => {});
    }
    followed.delete(id);
  };
  const scan = (): void => {
    scans++;
    for (const id of recordedConversations(places)) if (!followed.has(id)) void follow(id);
  };

  const patience = setTimeout(tell, FIRST_REPORT_MS);
  // Each host adds a listener.
  setMaxListeners(0, signal);
  signal.addEventListener("abort", () => clearTimeout(patience));
  watchRuntime(places, scan, signal);
  scan();
  if (followed.size === 0) tell();
}

/** A runtime folder that cannot be used has no hosts. A dial says what is wrong with the folder. */
function recordedConversations(places: Places): string[] {
  try {
    return hostRecords(places).map(({ conversation }) => conversation);
  } catch {
    return [];
  }
}

/** Tells each status of one host. Resolves once that host has gone, or if there is none. */
async function followHost(
  places: Places,
  id: string,
  onStatus: (status: HostStatus) => void,
  signal: AbortSignal,
): Promise<void> {
  const channel = await connectToHost(places, id, { signal, patient: true });
  if (!channel) return;
  const ended = new AbortController();
  let changed = false;
  const tell = (status: HostStatus): void => {
    // A host whose folder was renamed is found again under its new name.
    if (status.conversation !== id) ended.abort();
    if (!ended.signal.aborted) onStatus(status);
  };
  const peer = new Peer(channel, {
    notification(method, status) {
      if (method !== "host/changed") return;
      changed = true;
      tell(status as HostStatus);
    },
    close: () => ended.abort(),
  });
  peer.request<HostStatus>("host/watch", {}).then(
    // A notification in the same read is heard before the answer, and is newer.
    (status) => changed || tell(status),
    (error) => isRefusal(error, "invalid") && followOldHost(peer, folderOf(places, id), tell, ended.signal),
  );
  await new Promise((resolve) => {
    ended.signal.addEventListener("abort", resolve);
    signal.addEventListener("abort", resolve, { signal: ended.signal });
    if (signal.aborted) resolve(null);
  });
  ended.abort();
  peer.close();
}

/** A host of protocol 1 tells of no change, so it is asked whenever it has written to its conversation. */
function followOldHost(peer: Peer, folder: string, onStatus: (status: HostStatus) => void, signal: AbortSignal): void {
  if (signal.aborted) return;
  const ask = (): void => void askStatus(peer).then(onStatus, () => {});
  const afterWrite = setTimeout(ask, AFTER_WRITE_MS);
  signal.addEventListener("abort", () => clearTimeout(afterWrite));
  watchFolder(folder, () => afterWrite.refresh(), signal, 0);
  ask();
}
