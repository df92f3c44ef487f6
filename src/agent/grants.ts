import { grantForProject, projectGrants, revokeForProject } from "../config/project-grants.ts";
import { describeRule, type Rule, removeRule } from "../config/rules.ts";
import type { Site } from "../config/site.ts";
import { describeGrant, type Grant } from "../protocol/permissions.ts";
import { PATH_GRANT } from "../tools/file-access.ts";
import { wordsOfRule } from "../tools/shell/denied.ts";
import { HOST_GRANT } from "../tools/web/hosts.ts";
import type { Basics } from "./basics.ts";
import type { Config } from "./config.ts";
import { notItsOwn } from "./subagents/lineage.ts";

/** A grant or a rule, as `/approvals` lists it. */
export interface Listed {
  text: string;
  source: string;
  /** Set for one of the conversation's own. */
  grant?: Grant;
  revoke(): void;
}

export function rulesOf({ config: { current }, lineage }: Basics): Rule[] {
  return lineage?.rights?.rules ?? [...current.user.rules, ...current.project.rules];
}

/** The conversation's grants, the project's, and the allow rules. A subagent has its parent's, and no others. */
export function grantsOf({ site, journal, config, lineage }: Basics): Grant[] {
  if (lineage) return lineage.rights?.grants ?? [];
  return [...journal.state.permissions.grants, ...standingGrants(site, config.current)];
}

/** Those that outlast a conversation. Another conversation may just have added to the project's. */
export function standingGrants({ places }: Site, { user, project }: Config): Grant[] {
  const allowed = [...user.rules, ...project.rules].filter(({ effect }) => effect === "allow");
  return [
    ...projectGrants(places, project.root),
    ...allowed.map(({ kind, pattern }) =>
      kind === "commands"
        ? { tool: "shell", prefix: wordsOfRule(pattern).join(" ") }
        : { tool: kind === "paths" ? PATH_GRANT : HOST_GRANT, prefix: pattern },
    ),
  ];
}

/** A subagent's grant goes to its parent, and is there once this resolves. Any other is there at once. */
export function addGrant(
  { site, journal, config, lineage }: Basics,
  grant: Grant,
  forProject = false,
): Promise<void> | void {
  if (lineage) return lineage.grant(grant, forProject);
  const { permissions } = journal.state;
  if (forProject) grantForProject(site.places, config.current.project.root, grant);
  // The event also has subagents ask for their rights again.
  const grants = forProject ? permissions.grants : [...permissions.grants, grant];
  journal.emit({ type: "permissions/changed", permissions: { ...permissions, grants } });
}

export function listRules(basics: Basics): Listed[] {
  const { site, journal, config, lineage } = basics;
  if (lineage) {
    const denials = rulesOf(basics).filter(({ effect }) => effect === "deny");
    const revoke = (): never => {
      throw notItsOwn("grants and rules", lineage.parent);
    };
    return [
      ...grantsOf(basics).map((grant) => ({ grant, text: describeGrant(grant), source: lineage.parent, revoke })),
      ...denials.map((rule) => ({ text: describeRule(rule), source: rule.file, revoke })),
    ];
  }
  const { root } = config.current.project;
  const without = (grant: Grant): void => {
    const { permissions } = journal.state;
    const grants = permissions.grants.filter((other) => other !== grant);
    journal.emit({ type: "permissions/changed", permissions: { ...permissions, grants } });
  };
  return [
    ...journal.state.permissions.grants.map((grant) => ({
      grant,
      text: describeGrant(grant),
      source: "this conversation",
      revoke: () => without(grant),
    })),
    ...projectGrants(site.places, root).map((grant) => ({
      text: describeGrant(grant),
      source: "this project",
      revoke: () => revokeForProject(site.places, root, grant),
    })),
    ...rulesOf(basics).map((rule) => ({ text: describeRule(rule), source: rule.file, revoke: () => removeRule(rule) })),
  ];
}
