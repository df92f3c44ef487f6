import { grantForProject, projectGrants, revokeForProject } from "../config/project-grants.ts";
import { describeRule, type Rule, removeRule } from "../config/rules.ts";
import { describeGrant, type Grant } from "../protocol/permissions.ts";
import { PATH_GRANT } from "../tools/file-access.ts";
import { wordsOfRule } from "../tools/shell/denied.ts";
import { HOST_GRANT } from "../tools/web/hosts.ts";
import type { Basics } from "./basics.ts";

/** A grant or a rule, as `/approvals` lists it. */
export interface Listed {
  text: string;
  source: string;
  /** Set for one of the conversation's own. */
  grant?: Grant;
  revoke(): void;
}

export function rulesOf({ config: { current } }: Basics): Rule[] {
  return [...current.user.rules, ...current.project.rules];
}

/** The conversation's grants, the project's, and the allow rules. Another conversation may just have added to the project's. */
export function grantsOf(basics: Basics): Grant[] {
  const allowed = rulesOf(basics).filter(({ effect }) => effect === "allow");
  return [
    ...basics.journal.state.permissions.grants,
    ...projectGrants(basics.site.places, basics.config.current.project.root),
    ...allowed.map(({ kind, pattern }) =>
      kind === "commands"
        ? { tool: "shell", prefix: wordsOfRule(pattern).join(" ") }
        : { tool: kind === "paths" ? PATH_GRANT : HOST_GRANT, prefix: pattern },
    ),
  ];
}

export function addGrant({ site, journal, config }: Basics, grant: Grant, forProject = false): void {
  const { permissions } = journal.state;
  if (forProject) grantForProject(site.places, config.current.project.root, grant);
  else
    journal.emit({
      type: "permissions/changed",
      permissions: { ...permissions, grants: [...permissions.grants, grant] },
    });
}

export function listRules(basics: Basics): Listed[] {
  const { site, journal, config } = basics;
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
