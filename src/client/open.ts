import type { Site } from "../config/site.ts";
import { type DialMode, Link } from "../protocol/link.ts";
import { loginVariablesOf } from "../protocol/login.ts";
import type { LentServer } from "../protocol/requests.ts";
import type { ViewKind } from "../protocol/views.ts";
import { dialCurrentHost } from "./current-host.ts";
import type { Hosts, Launch } from "./hosts.ts";

/** Attaches a view. The launch's settings apply once, to a new host or a live one, and never to a later one. */
export async function openLink(
  { site, hosts, lends }: { site: Site; hosts: Hosts; lends?: LentServer[] },
  launch: Launch,
  kind: ViewKind,
  mode: DialMode = "open",
): Promise<Link> {
  const { conversation, worktree } = launch;
  // With a worktree, the launch's workspace only says where that is made from.
  const settings = { ...launch.settings, ...(worktree && { workspace: undefined }) };
  let isFirst = true;
  const link = await Link.open(
    {
      conversation,
      kind,
      cwd: site.cwd,
      // Their commands and keys are this machine's.
      lends: () => (hosts.machine ? undefined : lends),
      login:
        kind === "cli" || kind === "tui" ? { since: Date.now(), variables: loginVariablesOf(site.env) } : undefined,
      async dial(dialMode, signal, name) {
        const next: Launch = isFirst ? launch : { conversation: name, expect: "existing" };
        const channel = await dialCurrentHost(hosts, next, dialMode, signal);
        isFirst = false;
        return channel;
      },
    },
    mode,
  );
  try {
    if (worktree && !link.state.settings.branch)
      throw (await import("../config/worktree.ts")).tooLateForWorktree(conversation);
    // A host that was started with these finds nothing to change.
    if (Object.values(settings).some((value) => value !== undefined)) await link.request("settings/change", settings);
    return link;
  } catch (error) {
    link.close();
    throw error;
  }
}
