import { setTimeout as delay } from "node:timers/promises";
import type { Site } from "../config/site.ts";
import { Peer } from "../protocol/peer.ts";
import { conversationExists, folderOf } from "../store/ids.ts";
import { storedIds } from "../store/list.ts";
import { FolderLock } from "../store/lock.ts";
import { recordedParent } from "../store/parents.ts";
import { saveParent } from "../store/saved.ts";
import { connectToHost } from "./local/connect.ts";

/** A host that is starting or ending has the lock, and takes no request. */
const PAUSES_MS = [50, 200, 500, 1000];

/**
 * Tells a conversation's subagents its new name or, with none, that it is deleted, so that a later conversation of the
 * old name does not get them. One that cannot be told finds its parent gone when it is next opened.
 */
export async function retieSubagents(site: Site, from: string, to?: string): Promise<void> {
  const own = storedIds(site.places).filter(({ id }) => recordedParent(folderOf(site.places, id)) === from);
  await Promise.all(
    own.map(async ({ id }) => {
      for (const pause of PAUSES_MS) {
        try {
          return await retie(site, id, to);
        } catch {
          await delay(pause);
        }
      }
    }),
  );
}

async function retie({ places }: Site, id: string, parent?: string): Promise<void> {
  const channel = await connectToHost(places, id);
  if (channel) {
    const peer = new Peer(channel, {});
    await peer.request("host/parent", { parent }).finally(() => peer.close());
  } else if (conversationExists(places, id)) {
    const lock = new FolderLock(folderOf(places, id));
    try {
      saveParent(folderOf(places, id), parent);
    } finally {
      lock.release();
    }
  }
}
