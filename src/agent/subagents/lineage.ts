import type { Hook } from "../../config/hooks.ts";
import type { Rule } from "../../config/rules.ts";
import type { ApprovalMode, Grant } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { SettingsChange } from "../../protocol/requests.ts";
import type { Effect } from "../../tools/tool.ts";

/** What a conversation may do at one moment, and so the most that its subagents may. */
export interface Rights {
  mode: ApprovalMode;
  /** From every source. */
  grants: Grant[];
  rules: Rule[];
  hooks: Hook[];
  tools: string[];
  allowHosts: string[] | null;
  workspace: string;
  readOnly: boolean;
  /** How many parents the conversation has above it. */
  depth: number;
  /** Why the model may not be asked again, once the turn's budget is spent. */
  overBudget?: string;
}

/** What a subagent asks of its parent, over the parent's link to it. */
export interface ParentRequests {
  "parent/rights": Record<string, never>;
  "parent/grant": { grant: Grant; forProject?: boolean };
  /** Answered once the parent has opened a span, which stays open until `parent/changed`. */
  "parent/changing": { key: string; effect: Effect };
  "parent/changed": { key: string };
}

/** A subagent's tie to its parent. A subagent keeps no rights of its own: it asks for them before each step and call. */
export interface Lineage {
  readonly parent: string;
  /** As of the last `refresh`; `null` before the first. */
  readonly rights: Rights | null;
  /** The parent's host is attached, and waits for the answer. */
  readonly isLed: boolean;
  /** The parent's ledger, and not this conversation's, records what calls change now. */
  readonly lendsChanges: boolean;
  refresh(): Promise<void>;
  grant(grant: Grant, forProject?: boolean): Promise<void>;
  /** Runs a call inside a span of the parent's. */
  around<Result>(effect: Effect, run: () => Promise<Result>): Promise<Result>;
}

export function notItsOwn(what: string, parent: string): Refusal {
  const cure = "Change that there, or /fork this into a conversation of its own.";
  return new Refusal("invalid", `A subagent takes its ${what} from its parent, ${parent}. ${cure}`);
}

/** Refuses a change to what a subagent takes from its parent. */
export function requireNoChangeOfRights(
  parent: string,
  { approvalMode, tools, allowHosts, workspace }: SettingsChange,
  currentWorkspace: string,
): void {
  const what =
    (approvalMode && "approval mode") ||
    (tools && "tools") ||
    (allowHosts && "allowed hosts") ||
    (workspace !== undefined && workspace !== currentWorkspace && "workspace");
  if (what) throw notItsOwn(what, parent);
}
