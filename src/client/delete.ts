import type { Site } from "../config/site.ts";
import { Refusal } from "../protocol/refusal.ts";
import { folderOf } from "../store/ids.ts";
import { FolderLock } from "../store/lock.ts";
import { removeConversation } from "../store/remove.ts";
import type { ListedHost } from "./hosts.ts";
import { LocalHosts } from "./local/hosts.ts";
import { openLink } from "./open.ts";
import { retieSubagents } from "./retie.ts";

const PATIENCE_MS = 5000;

/** Refuses what `deleteOther` would, and deletes nothing. */
export async function requireDeletable(site: Site, id: string, evenIfBusy: boolean): Promise<void> {
  const status = (await answeringHost(site, id))?.status;
  if (!status) new FolderLock(folderOf(site.places, id)).release();
  else if (!evenIfBusy) requireRest(id, status.activity !== "idle", status.jobs ?? 0);
}

/** Deletes a conversation from outside it. If it has a host, the host does that, and tells its views. */
export async function deleteOther(site: Site, id: string, evenIfBusy: boolean): Promise<void> {
  if (!(await answeringHost(site, id))) {
    const { removeWorktrees } = await import("../worktrees/remove.ts");
    await removeConversation(site.places, id, () => removeWorktrees(site, id));
    return retieSubagents(site, id);
  }
  const link = await openLink({ site, hosts: hostsOf(site) }, { conversation: id, expect: "existing" }, "api");
  try {
    if (!evenIfBusy) requireRest(id, link.state.turn !== null, link.state.jobs);
    await link.request("conversation/delete", {});
  } finally {
    link.close();
  }
}

function hostsOf(site: Site): LocalHosts {
  return new LocalHosts(site, { source: "terminal" });
}

async function answeringHost(site: Site, id: string): Promise<ListedHost | undefined> {
  const [host] = await hostsOf(site).list({ only: id, patienceMs: PATIENCE_MS });
  if (!host || host.status) return host;
  throw new Refusal("locked", `The host of ${id} (PID ${host.pid}) does not answer. End that process, and try again.`);
}

function requireRest(id: string, hasTurn: boolean, jobs: number): void {
  if (!hasTurn && jobs === 0) return;
  const running = hasTurn ? "a turn" : "a background job";
  throw new Refusal("conflict", `${id} is running ${running}. Type /resume ${id}, and then /delete there.`);
}
