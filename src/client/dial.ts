import { setTimeout as sleep } from "node:timers/promises";
import type { LineChannel } from "../protocol/lines.ts";
import type { DialMode } from "../protocol/link.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { HostLaunch } from "../protocol/requests.ts";
import { checkId, conversationExists, folderOf } from "../store/ids.ts";
import { lockHolder } from "../store/lock.ts";
import { connectToHost, frozenHost } from "./connect.ts";
import { hostRecords } from "./records.ts";
import type { Site } from "./site.ts";
import { spawnHost } from "./spawn.ts";

export type Launch = Omit<HostLaunch, "source" | "cwd">;

const RIVAL_WAIT_MS = 20_000;
const MOST_STARTS = 5;

/** Finds the conversation's host, or starts one. Of hosts that race, the lock picks one, and all views get that one. */
export async function dialHost(site: Site, launch: Launch, mode: DialMode): Promise<LineChannel> {
  const { places, source, cwd } = site;
  const id = launch.conversation;
  checkId(id);
  if (launch.expect === "new" && conversationExists(places, id)) {
    throw new Refusal("conflict", `Conversation already exists: ${id}`);
  }
  const start = site.startHost ?? ((full: HostLaunch) => spawnHost(site, full));
  const deadline = Date.now() + RIVAL_WAIT_MS;
  let refused: Refusal | null = null;
  for (let starts = 0; ; ) {
    const channel = await connectToHost(places, id);
    if (channel) return channel;
    if (mode === "join") throw new Refusal("unavailable", `${id} has no host.`);

    const holder = refused && lockHolder(folderOf(places, id));
    if (holder && hostRecords(places).some(({ pid }) => pid === holder)) {
      // One of ours that is starting, ending, or making its socket again.
      if (Date.now() > deadline) throw frozenHost(id, holder);
      await sleep(25);
      continue;
    }
    if ((holder && starts > 1) || starts === MOST_STARTS) {
      throw refused ?? new Refusal("storage", `The host of ${id} ends as soon as it starts.`);
    }
    starts++;
    const failure = await start({ ...launch, recovering: mode === "recover", source, cwd });
    refused = failure && new Refusal(failure.kind, failure.message);
    if (refused && (refused.kind !== "locked" || launch.expect === "new")) throw refused;
  }
}
