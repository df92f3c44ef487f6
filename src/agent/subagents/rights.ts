import { join } from "node:path";
import { LocalHosts } from "../../client/local/hosts.ts";
import { pathPattern, type Rule } from "../../config/rules.ts";
import type { Site } from "../../config/site.ts";
import { Peer } from "../../protocol/peer.ts";
import type { ApprovalMode, Grant } from "../../protocol/permissions.ts";
import { isRefusal } from "../../protocol/refusal.ts";
import { modeOf } from "../../protocol/state.ts";
import { conversationExists, folderOf } from "../../store/ids.ts";
import { type Kin, peekSaved } from "../../store/saved.ts";
import { expanded } from "../../tools/selection.ts";
import { SUBAGENT_LIMITS, subagent } from "../../tools/subagent.ts";
import type { Basics } from "../basics.ts";
import { type Config, readConfig } from "../config.ts";
import { standingGrants } from "../grants.ts";
import type { Rights } from "./lineage.ts";

const READING_TOOLS = ["shell", "read", "browser", "todo", subagent.name];

/** A live conversation's. A subagent first asks its own parent. */
export async function rightsOf({ site, journal, config, lineage }: Basics): Promise<Rights> {
  await lineage?.refresh();
  return lineage?.rights ?? ownRights(site, config.current, modeOf(journal.state), journal.state.permissions.grants);
}

/** What a subagent with this config gets of its parent's rights. */
export function inherited(parents: Rights, { readOnly: wish }: Kin, own: Config, home: string): Rights {
  const readOnly = parents.readOnly || wish === true;
  const depth = parents.depth + 1;
  const { workspace } = own.settings;
  const isOffered = (tool: string): boolean =>
    tool === subagent.name ? depth < SUBAGENT_LIMITS.depth : !readOnly || READING_TOOLS.includes(tool);
  // In a worktree, a rule must hold for the parent's files as well as for their copies.
  const anchored = (rule: Rule): Rule[] => {
    if (workspace === parents.workspace || rule.effect !== "deny" || rule.kind !== "paths") return [];
    const { base, glob } = pathPattern(rule.pattern, parents.workspace, home);
    return [{ ...rule, pattern: join(base, glob) }];
  };
  return {
    ...parents,
    // Plan mode runs any command unasked, so it is less only than the sandbox.
    mode: readOnly && parents.mode === "sandbox" ? "plan" : parents.mode,
    rules: [...parents.rules, ...parents.rules.flatMap(anchored)],
    tools: [...expanded(parents.tools)].filter(isOffered),
    workspace,
    readOnly,
    depth,
  };
}

/**
 * The rights of a parent that is not attached: its host's word or, with no host, those that it would open with.
 * `null` if it is gone.
 */
export async function lookUpRights(site: Site, id: string, generations = 1): Promise<Rights | null> {
  const { places } = site;
  if (generations > SUBAGENT_LIMITS.depth || !conversationExists(places, id)) return null;
  try {
    const peer = new Peer(await new LocalHosts(site, { source: "terminal" }).dial({ conversation: id }, "join"), {});
    return await peer.request<Rights>("host/rights", {}).finally(() => peer.close());
  } catch (error) {
    if (!isRefusal(error, "unavailable")) throw error;
  }
  const folder = folderOf(places, id);
  const config = readConfig(site, folder);
  const { mode, kin } = peekSaved(folder);
  if (!kin) return ownRights(site, config, mode ?? config.user.segue.approvals ?? "ask");
  const parents = (await lookUpRights(site, kin.parent, generations + 1)) ?? orphansRights(site, config);
  return inherited(parents, kin, config, places.home);
}

/** Stands in for a parent that is gone. A subagent's config began as a copy of its parent's. */
export function orphansRights(site: Site, own: Config): Rights {
  return ownRights(site, own, "ask");
}

function ownRights(site: Site, config: Config, mode: ApprovalMode, grants: Grant[] = []): Rights {
  const { user, project, hooks, settings } = config;
  const { tools, allowHosts, workspace } = settings;
  return {
    ...{ mode, hooks, tools, allowHosts, workspace, readOnly: false, depth: 0 },
    grants: [...grants, ...standingGrants(site, config)],
    rules: [...user.rules, ...project.rules],
  };
}
