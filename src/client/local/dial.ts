import { hostFiles, type Places } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import type { DialMode } from "../../protocol/link.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { HostLaunch, HostStartFailure } from "../../protocol/requests.ts";
import { requireOwned } from "../../store/departure.ts";
import { checkId, conversationExists, folderOf } from "../../store/ids.ts";
import { lockHolder } from "../../store/lock.ts";
import type { Launch } from "../hosts.ts";
import { connectToHost, frozenHost } from "./connect.ts";
import { type HostRecord, hostRecords } from "./records.ts";
import type { SpareHost } from "./spare.ts";
import { spawnHost } from "./spawn.ts";

/** Who starts the hosts that are missing, and how. */
export interface Starter {
  source: HostLaunch["source"];
  /** For the first dial alone. */
  spare?: SpareHost;
  /** Starts a host in another way than as a detached process. With no channel, the host is reached by its socket. */
  startHost?(launch: HostLaunch): Promise<HostStartFailure | LineChannel | null>;
}

const RIVAL_WAIT_MS = 20_000;
const MOST_STARTS = 5;

/** Finds the conversation's host, or starts one. Of hosts that race, the lock picks one, and all views get that one. */
export async function dialHost(
  site: Site,
  { source, spare, startHost = (full) => spawnHost(site, full, spare) }: Starter,
  launch: Launch,
  mode: DialMode,
  signal?: AbortSignal,
): Promise<LineChannel> {
  const { places, cwd } = site;
  const id = launch.conversation;
  checkId(id);
  if (launch.expect === "new" && conversationExists(places, id)) {
    throw new Refusal("conflict", `Conversation already exists: ${id}`);
  }
  if (mode === "await") {
    const { lookUntil } = await import("./runtime.ts");
    const look = async (): Promise<LineChannel | null> => {
      const channel = await connectToHost(places, id, { signal, patient: true });
      if (!channel) requireOwned(places, id);
      return channel;
    };
    return lookUntil(places, look, { signal });
  }
  let refused: Refusal | null = null;
  for (let starts = 0; ; starts++) {
    const channel = await connectToHost(places, id, { signal });
    if (channel) return channel;
    requireOwned(places, id);
    if (mode === "join") throw new Refusal("unavailable", `${id} has no host.`);

    const holder = refused && (await outwaitRival(places, id, signal));
    if (holder && typeof holder === "object") return holder;
    if ((holder && starts > 1) || starts === MOST_STARTS) {
      const { log } = hostFiles(places, id);
      throw refused ?? new Refusal("storage", `The host of ${id} ends as soon as it starts. Its error log is ${log}.`);
    }
    const outcome = await startHost({ ...launch, recovering: mode === "recover", source, cwd });
    if (outcome && "send" in outcome) return outcome;
    refused = outcome && new Refusal(outcome.kind, outcome.message);
    if (refused && (refused.kind !== "locked" || launch.expect === "new")) throw refused;
  }
}

/**
 * Waits while the lock's holder is a host that is starting, ending, or making its socket again. Gives the way to that
 * host, or else whether another program holds the lock.
 */
async function outwaitRival(places: Places, id: string, signal?: AbortSignal): Promise<LineChannel | boolean> {
  const { lookUntil } = await import("./runtime.ts");
  const deadline = Date.now() + RIVAL_WAIT_MS;
  const look = async (): Promise<LineChannel | boolean | null> => {
    const channel = await connectToHost(places, id, { signal });
    if (channel) return channel;
    const holder = lockHolder(folderOf(places, id));
    const rival = holder && hostRecords(places).find(({ pid }) => pid === holder);
    if (!rival) return Boolean(holder);
    if (rival.conversation !== id) return reachUnderOtherName(places, id, rival, signal);
    if (Date.now() >= deadline) throw frozenHost(places, id, rival.pid);
    return null;
  };
  // A rival that is killed before it listens changes no file.
  return lookUntil(places, look, { signal, alsoAfterMs: [500, 2000, 8000, RIVAL_WAIT_MS + 100] });
}

/** The folder's host knows it by another name. A connection makes it look, and take the new name if it was renamed. */
async function reachUnderOtherName(
  places: Places,
  id: string,
  { conversation: other, pid }: HostRecord,
  signal?: AbortSignal,
): Promise<LineChannel | boolean> {
  (await connectToHost(places, other, { signal }))?.close();
  const channel = await connectToHost(places, id, { signal });
  if (channel || lockHolder(folderOf(places, id)) !== pid) return channel ?? false;
  throw new Refusal(
    "locked",
    `The folder of ${id} is live under the name ${other} (PID ${pid}). Open it by that name, or first run "segue stop ${other}".`,
  );
}
