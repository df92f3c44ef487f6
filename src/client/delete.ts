import type { Site } from "../config/site.ts";
import { Refusal } from "../protocol/refusal.ts";
import { removeConversation } from "../store/remove.ts";
import { LocalHosts } from "./local/hosts.ts";
import { openLink } from "./open.ts";

const PATIENCE_MS = 5000;

/** Deletes a conversation in which nothing runs. If it has a host, the host does that, and tells its views. */
export async function deleteIdle(site: Site, id: string): Promise<void> {
  const hosts = new LocalHosts(site, { source: "terminal" });
  const [host] = await hosts.list({ only: id, patienceMs: PATIENCE_MS });
  if (!host) {
    const { removeWorktrees } = await import("../worktrees/remove.ts");
    return removeConversation(site.places, id, () => removeWorktrees(site, id));
  }
  if (!host.status) {
    throw new Refusal(
      "locked",
      `The host of ${id} (PID ${host.pid}) does not answer. End that process, and try again.`,
    );
  }
  const link = await openLink({ site, hosts }, { conversation: id, expect: "existing" }, "api");
  try {
    const { turn, jobs } = link.state;
    if (turn || jobs > 0) {
      const running = turn ? "a turn" : "a background job";
      throw new Refusal("conflict", `${id} is running ${running}. Type /resume ${id}, and then /delete there.`);
    }
    await link.request("conversation/delete", {});
  } finally {
    link.close();
  }
}
