import type { Message } from "./message.ts";
import type {
  Approval,
  Closing,
  ContextUse,
  Draft,
  History,
  Notice,
  Permissions,
  Queue,
  Reply,
  RunningTool,
  Settings,
  Turn,
  TurnEnding,
} from "./state.ts";
import type { ViewInfo } from "./views.ts";

/**
 * A step runs: reply/started, reply/grew…, history/appended; then for each call
 * [approval/changed twice], tool/started, tool/output…, history/appended, tool/ended.
 */
export type ConversationEvent =
  // The log
  | { type: "history/appended"; message: Message }
  | { type: "history/replaced"; history: History; edit?: { index: number; truncated: boolean } }
  // A turn
  | { type: "turn/changed"; turn: Turn }
  | { type: "turn/ended"; id: string; ending: TurnEnding }
  // A reply. A second `started` means that the first try was dropped.
  | { type: "reply/started" }
  | { type: "reply/grew"; part: keyof Reply; text: string }
  // A tool call
  | { type: "approval/changed"; approval: Approval | null }
  | { type: "tool/started"; running: RunningTool }
  | { type: "tool/output"; text: string }
  | { type: "tool/ended"; id: string; ok: boolean; ms: number }
  // What the user has typed. `sent` is the prompt whose sending emptied the draft.
  | { type: "queue/changed"; queue: Queue }
  | { type: "draft/changed"; draft: Draft; sent?: string }
  // The rest
  | { type: "permissions/changed"; permissions: Permissions }
  | { type: "settings/changed"; settings: Settings }
  | { type: "context/changed"; context: ContextUse }
  | { type: "views/changed"; views: ViewInfo[] }
  | { type: "jobs/changed"; jobs: number }
  | { type: "notice/added"; notice: Notice }
  | { type: "host/closed"; closing: Closing };

export interface NumberedEvent {
  epoch: string;
  seq: number;
  event: ConversationEvent;
}
