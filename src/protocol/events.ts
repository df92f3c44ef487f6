import type { Message, Todo } from "./message.ts";
import type { Permissions } from "./permissions.ts";
import type {
  Approval,
  Closing,
  ContextUse,
  Draft,
  History,
  Notice,
  Queue,
  Reply,
  RunningTool,
  Settings,
  SubagentProgress,
  Turn,
  TurnEnding,
} from "./state.ts";
import type { ViewInfo } from "./views.ts";

/**
 * A step runs: reply/started, reply/grew…, history/appended; then for each call
 * [approval/asked, approval/settled], tool/started, tool/output…, [tool/done], history/appended, tool/ended.
 * The events of calls that run side by side are mixed, but their results are appended in the order of the calls.
 */
export type ConversationEvent =
  // The log
  | { type: "history/appended"; message: Message; id: string }
  | { type: "history/replaced"; history: History; rewrite: Rewrite }
  | { type: "todos/changed"; todos: readonly Todo[] }
  // A turn
  | { type: "turn/changed"; turn: Turn }
  // `reply` is one that the disk refused. It stays in view until it is appended.
  | { type: "turn/ended"; id: string; ending: TurnEnding; reply?: Reply }
  // A reply. A second `started` means that the first try was dropped.
  | { type: "reply/started" }
  | { type: "reply/grew"; part: keyof Reply; text: string }
  // A tool call
  | { type: "approval/asked"; approval: Approval }
  | { type: "approval/settled"; id: string }
  | { type: "tool/started"; running: RunningTool }
  | { type: "tool/output"; id: string; text: string }
  | { type: "tool/subagent"; id: string; subagent: SubagentProgress }
  | { type: "tool/done"; id: string }
  | { type: "tool/ended"; id: string; ok: boolean; ms: number }
  // What the user has typed.
  | { type: "queue/changed"; queue: Queue }
  | { type: "draft/changed"; draft: Draft }
  // The rest
  | { type: "conversation/renamed"; id: string; from: string }
  | { type: "parent/changed"; parent?: string }
  | { type: "permissions/changed"; permissions: Permissions }
  | { type: "settings/changed"; settings: Settings }
  | { type: "context/changed"; context: ContextUse }
  | { type: "views/changed"; views: ViewInfo[] }
  | { type: "jobs/changed"; jobs: number; usersJobs?: number }
  | { type: "move/changed"; moving: string | null }
  | { type: "notice/added"; notice: Notice }
  | { type: "host/closed"; closing: Closing };

/** Why the log was replaced. `index` is the message that was edited or deleted, or the last one that a retry kept. */
export type Rewrite =
  { cause: "undo" | "restore" | "outside" } | { cause: "edit" | "delete" | "retry"; index: number; truncated: boolean };

export interface NumberedEvent {
  epoch: string;
  seq: number;
  event: ConversationEvent;
}
