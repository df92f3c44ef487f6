import { once } from "node:events";
import type { TurnOptions } from "../protocol/requests.ts";
import type { Turn } from "../protocol/state.ts";
import type { Approvals } from "./approvals.ts";
import type { Basics } from "./basics.ts";
import type { Changes } from "./changes/changes.ts";
import type { Hooks } from "./hooks/hooks.ts";
import type { TurnHooks } from "./hooks/turn-hooks.ts";
import type { Journal } from "./journal.ts";
import type { Models } from "./models.ts";
import type { Modes } from "./modes.ts";
import type { Authority } from "./policy.ts";
import type { PromptQueue } from "./queue.ts";
import type { Workspace } from "./workspace.ts";

/** The parts of a conversation. `workspace` is replaced between turns, so hold the parts and not the workspace. */
export interface Parts extends Basics {
  readonly modes: Modes;
  readonly changes: Changes;
  readonly hooks: Hooks;
  readonly models: Models;
  readonly workspace: Workspace;
  readonly approvals: Approvals;
  readonly queue: PromptQueue;
}

/** What one turn works with. */
export interface TurnScope extends Parts {
  readonly id: string;
  readonly options: TurnOptions;
  readonly signal: AbortSignal;
  /** The date and the branch, as they were when the turn began. */
  readonly situation: string;
  authority: Authority;
  /** Waits while a move holds the conversation still. */
  beforeStep(): Promise<void> | null;
  /** None where there are no hooks, nor for the user's own `!command`. */
  turnHooks?: TurnHooks;
  /** What the turn may cost, with its subagents. `require` throws once that is spent. */
  budget?: { readonly limit: number | undefined; require(): void };
}

/** A subagent asks its parent what it may do now. A stop ends the wait, since the parent may be frozen. */
export async function refreshRights({ lineage, signal }: TurnScope): Promise<void> {
  if (!lineage || signal.aborted) return;
  const answered = new AbortController();
  await Promise.race([lineage.refresh(), once(signal, "abort", answered)]).finally(() => answered.abort());
}

export function showActivity(journal: Journal, activity: Turn["activity"], retry?: Turn["retry"]): void {
  const { turn } = journal.state;
  if (!turn || (turn.activity === activity && turn.retry === retry)) return;
  journal.emit({ type: "turn/changed", turn: { ...turn, activity, retry } });
}
