import { branchOf, repositoryRoot } from "../../config/repository.ts";
import type { Permissions } from "../../protocol/state.ts";
import type { Authority } from "../policy.ts";

/**
 * What changes seldom, and what a model would otherwise guess. It is taken once a turn, since any change in the system
 * prompt costs the provider's cache.
 */
export function situationIn(workspace: string, now = new Date()): string {
  const two = (part: number): string => `${part}`.padStart(2, "0");
  const date = `${now.getFullYear()}-${two(now.getMonth() + 1)}-${two(now.getDate())}`;
  const system = process.platform === "darwin" ? "macOS, with BSD tools" : "Linux";
  const root = repositoryRoot(workspace);
  const branch = root && branchOf(root);
  const git = root
    ? `The workspace is in the git repository ${root}, which was on ${branch ? `the branch ${branch}` : "no branch"} when this turn began.`
    : "The workspace is in no git repository.";
  return `Today is ${date}. The platform is ${system} (${process.arch}). ${git}`;
}

export function approvalRules({ mode }: Permissions, authority?: Authority): string {
  if (mode === "auto" || authority?.allowance === Number.POSITIVE_INFINITY)
    return "Your calls run without approval, so take care with whatever is hard to undo.";
  return (
    "Calls that only read inside the workspace run at once, unless the file usually holds keys. Any other call waits " +
    "for the user's approval, so prefer few, plain commands. If the user declines one, the later calls of that reply are skipped."
  );
}
