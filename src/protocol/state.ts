import type { ChangeCounts, Message, Spent, SubagentFacts, Todo, ToolCall, ToolFormat } from "./message.ts";
import { idsOf } from "./message-ids.ts";
import type { ApprovalMode, Grant, Permissions } from "./permissions.ts";
import type { ViewInfo } from "./views.ts";

/** All live state of a conversation. A snapshot is one of these; `reduce` folds events into it. */
export interface ConversationState {
  id: string;
  /** Names the host that made this state. Sequence numbers count within one epoch. */
  epoch: string;
  seq: number;
  history: History;
  turn: Turn | null;
  /** The last turn that ended in this host. */
  ended?: EndedTurn;
  /** The reply so far, until it is appended to the history. */
  reply: Reply | null;
  /** The calls that have begun and whose results are not in the history yet. */
  running: RunningTool[];
  approvals: Approval[];
  queue: Queue;
  draft: Draft;
  permissions: Permissions;
  settings: Settings;
  context: ContextUse | null;
  views: ViewInfo[];
  /** Background jobs and terminals that still run. */
  jobs: number;
  /** How many of those are the user's own shells. */
  usersJobs?: number;
  /** The todo list, as the whole log gives it. A host of an earlier build has none. */
  todos?: readonly Todo[];
  /** How far a move to another machine has come. */
  moving?: string | null;
  /** Set in a subagent: the name of the conversation that started it. */
  parent?: string;
  /** The latest few. */
  notices: Notice[];
  closed: Closing | null;
}

export interface Run {
  /** The log index of `messages[0]`. */
  start: number;
  messages: Message[];
}

/** A run of messages. In a state it reaches to the end of the log. */
export interface History extends Run {
  /** The id of each message. */
  ids: string[];
  /** Changes when messages are edited or removed. It stays when they are appended, and from one host to the next. */
  revision: string;
}

export interface Turn {
  id: string;
  /** Epoch milliseconds, as are all times here. */
  startedAt: number;
  activity: "model" | "tool" | "compacting";
  /** A script's own mode, which holds for this turn in place of the conversation's. */
  mode?: ApprovalMode;
  /** Set while the host waits to ask the model again. */
  retry?: Retry;
}

export interface Retry {
  at: number;
  attempt: number;
  reason: string;
}

export type TurnEnding =
  /** With `truncated`, the last reply stopped at the model's output limit. */
  | { kind: "done" | "interrupted" | "stepLimit"; truncated?: boolean }
  | { kind: "failed"; message: string; exitCode: number };

export interface EndedTurn {
  id: string;
  kind: TurnEnding["kind"];
}

export interface Reply {
  text: string;
  reasoning: string;
}

export interface RunningTool {
  /** The call's id. */
  id: string;
  call: ToolCall;
  summary: string;
  startedAt: number;
  /** The end of its output so far. */
  output: string;
  byUser?: boolean;
  /** The call has finished, and its result waits for those of the calls before it. */
  done?: boolean;
  subagent?: SubagentProgress;
}

export interface SubagentProgress extends SubagentFacts {
  state: "starting" | "working" | "approval" | "silent" | "ended";
  /** Its latest call, in one line. */
  step: string;
}

/** Exactly what will run or change. A `diff` is a unified diff. */
export interface Preview {
  kind: "command" | "diff" | "text";
  text: string;
  change?: ChangeCounts;
}

export interface Approval {
  /** The call's id. */
  id: string;
  call: ToolCall;
  summary: string;
  preview: Preview;
  /** The text that an `edit` answer replaces. */
  editable: string;
  /** What an `always` answer would grant; none when no grant could cover the call. */
  grant: Grant | null;
  /** Replaces the usual heading. */
  question?: string;
  /** No tool made this call, so it has no row and no text to edit. */
  ofSandbox?: boolean;
  /** The answer `sandbox` is on offer. */
  offersSandbox?: boolean;
  /** The name of the subagent that made the call, which has its row there. */
  subagent?: string;
}

export interface QueuedPrompt {
  id: string;
  text: string;
  files?: string[];
  /** The files that the text names and that the user chose not to send, as absolute paths. */
  leftOut?: string[];
  /** How often the text has been edited. */
  revision?: number;
  /** The view that is editing the prompt. Neither that prompt nor those behind it run meanwhile. */
  editor?: string;
  /** Goes in at the turn's next step instead of after the turn. */
  steer?: boolean;
  /** The prompt waits for the user, as the queue does after an interrupt. Prompts sent since then go ahead of it. */
  held?: boolean;
}

export interface Queue {
  prompts: QueuedPrompt[];
  /** After an interrupt, a failure or a new host, the queue waits for the user. */
  held: boolean;
}

export interface Draft {
  text: string;
  /** The view that changed it last. */
  by: string | null;
  /** Lasts from a draft's first key until that draft is sent, erased or replaced. */
  id: string;
  /** New at each change. */
  revision: string;
  /** The ids of the latest drafts that were sent as prompts. */
  sent: string[];
  /** The files that the next prompt will not attach even if it names them. */
  leftOut?: string[];
}

export const NO_DRAFT: Draft = { text: "", by: null, id: "", revision: "", sent: [] };

export const EFFORTS = ["none", "low", "medium", "high"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Settings {
  title: string | null;
  model: string | null;
  effort: Effort | null;
  stream: boolean;
  /** The tools that the model is offered. */
  tools: string[];
  toolFormat: ToolFormat;
  workspace: string;
  workspaceMissing: boolean;
  /** Set while the workspace is in one of Segue's worktrees. */
  branch?: string;
  agentPath: string | null;
  /** `null` allows every host, and an empty list none. */
  allowHosts: string[] | null;
}

export const CONTEXT_PARTS = ["prompt", "tools", "files", "messages", "toolOutput"] as const;
export type ContextPart = (typeof CONTEXT_PARTS)[number];
export const CONTEXT_PART_NAMES: Record<ContextPart, string> = {
  prompt: "System prompt",
  tools: "Tools",
  files: "Files",
  messages: "Messages",
  toolOutput: "Tool output",
};

/** All in tokens. The split into parts is always an estimate. */
export interface ContextUse {
  window: number;
  /** False when the model's window is not known and a default stands in. */
  windowKnown: boolean;
  used: number;
  /** True when `used` is the provider's own count. */
  measured: boolean;
  compactAt: number;
  parts: Record<ContextPart, number>;
  largest: { label: string; part: ContextPart; tokens: number }[];
  /** The files such as AGENTS.md that the model has been given. */
  instructionFiles: string[];
  /** Totals over the whole conversation, with its subagents. */
  spent: Spent;
}

export interface Notice {
  id: string;
  level: "info" | "warning" | "error";
  text: string;
  /** The notice sums up the changes of the turn of the prompt with this id, and opens their diff. */
  diffOf?: string;
  /** The notice is part of the report at a turn's end. */
  ofTurn?: boolean;
  /** How many messages the log held; it is shown after them. */
  after: number;
}

/** An error, or the report of a turn's changes, goes when the messages that it followed do. */
export function goesWithItsMessages({ level, diffOf, ofTurn }: Pick<Notice, "level" | "diffOf" | "ofTurn">): boolean {
  return level === "error" || diffOf !== undefined || ofTurn === true;
}

export interface Closing {
  /** After `restart`, `upgrade` and `moved` another host follows. `released` frees the lock for gptme. */
  reason: "exit" | "stop" | "idle" | "deleted" | "released" | "restart" | "upgrade" | "moved";
  /** The view that caused it. */
  by?: string;
}

export type Activity = "idle" | "working" | "approval";

export function activityOf({ approvals, turn }: ConversationState): Activity {
  if (approvals.length > 0) return "approval";
  return turn ? "working" : "idle";
}

export function modeOf({ turn, permissions }: ConversationState): ApprovalMode {
  return turn?.mode ?? permissions.mode;
}

/** Whether the conversation has come to rest on a plan, which waits for the user. */
export function awaitsPlanAnswer({ turn, permissions, history }: ConversationState): boolean {
  return (
    !turn &&
    permissions.mode === "plan" &&
    Boolean(history.messages.findLast(({ hide }) => !hide)?.metadata?.segue?.plan)
  );
}

/** How `/diff` and `/rewind` name a prompt: 1 is the last. 0 if it is not in the loaded history. */
export function promptsBack({ ids, messages }: History, id: string): number {
  const at = ids.lastIndexOf(id);
  return at < 0 ? 0 : messages.slice(at).filter(({ role, hide }) => role === "user" && !hide).length;
}

export function messageCount({ start, messages }: Run): number {
  return start + messages.length;
}

export const PAGE_MESSAGES = 100;
const PAGE_CHARACTERS = 500_000;

/** The page of a log that ends just before the index `before`. */
export function pageOf(log: readonly Message[], revision: string, before: number = log.length): History {
  const end = Math.min(before, log.length);
  let start = end;
  for (let size = 0; start > 0 && end - start < PAGE_MESSAGES && size < PAGE_CHARACTERS; start--) {
    size += log[start - 1]?.content.length ?? 0;
  }
  return { start, messages: log.slice(start, end), ids: idsOf(log, start, end), revision };
}

/** The history with the page before it in front; `null` if the log has changed so that the two do not join. */
export function withOlder(history: History, page: History): History | null {
  if (page.revision !== history.revision || messageCount(page) !== history.start) return null;
  return { ...page, messages: [...page.messages, ...history.messages], ids: [...page.ids, ...history.ids] };
}

/** The state of a conversation in which nothing is going on. */
export function restingState(id: string, epoch: string, history: History, settings: Settings): ConversationState {
  return {
    id,
    epoch,
    seq: 0,
    history,
    turn: null,
    reply: null,
    running: [],
    approvals: [],
    queue: { prompts: [], held: false },
    draft: NO_DRAFT,
    permissions: { mode: "ask", grants: [] },
    settings,
    context: null,
    views: [],
    jobs: 0,
    notices: [],
    closed: null,
  };
}
