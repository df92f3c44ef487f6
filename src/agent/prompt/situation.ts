import { branchOf, repositoryRoot } from "../../config/repository.ts";
import { describeRule, type Rule } from "../../config/rules.ts";
import type { ApprovalMode } from "../../protocol/permissions.ts";
import type { Authority } from "../policy.ts";
import type { Lineage } from "../subagents/lineage.ts";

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

const CONFINED =
  "You can read the disk, apart from credentials. /tmp is private. The network is reached only through the proxy in " +
  "HTTP_PROXY, and a new host waits for the user.";

const RULES: Record<ApprovalMode, string> = {
  ask:
    "Calls that only read inside the workspace run at once, unless the file usually holds keys. Any other call waits " +
    "for the user's approval, so prefer few, plain commands. If the user declines one, the later calls of that reply are skipped.",
  sandbox:
    "You are in sandbox mode: commands and edits run at once, and can write only to the workspace and /tmp, and not to " +
    `.git/config, hooks or gptme.toml. ${CONFINED} A server that you start answers the user on the same port. For what ` +
    "the sandbox blocks, such as a push or Docker, give the shell `outside: true`, or begin the command with the line " +
    "`# outside`. That waits for the user, and has none of your shell's variables.",
  plan:
    `You are in plan mode: any command runs at once, but nothing can be changed, the workspace included. ${CONFINED} ` +
    "Study the task, then end your turn with a plan: the steps, the files that they touch, and how you will check the " +
    "result. The user will accept it, edit it or send it back. Do not try to carry it out now.",
  auto: "Your calls run without approval, so take care with whatever is hard to undo.",
};

const SUBAGENT =
  "You are a subagent: another agent gave you the task, and gets only your last reply, so make that complete. Others may be working in these files too.";

function readOnlyRule(mode: ApprovalMode): string {
  const commands =
    mode === "plan"
      ? `Any command runs. ${CONFINED}`
      : "Only plain commands that read, such as rg, ls and git log, run.";
  return `You can change nothing. ${commands}`;
}

export function approvalRules(mode: ApprovalMode, rules: Rule[], authority?: Authority, lineage?: Lineage): string {
  const isApproved = mode === "ask" && authority?.allowance === Number.POSITIVE_INFINITY;
  const isUnattended = authority?.origin === "script" && mode !== "auto" && !isApproved;
  const denials = rules.filter(({ effect }) => effect === "deny").map(describeRule);
  return [
    lineage && SUBAGENT,
    lineage?.rights?.readOnly ? readOnlyRule(mode) : RULES[isApproved ? "auto" : mode],
    isUnattended && "No user is there now, so whatever would wait for one is declined. Go on without it.",
    denials.length > 0 && `These rules of the user's always hold: ${denials.join("; ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
