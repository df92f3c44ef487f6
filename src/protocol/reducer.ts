import type { ConversationEvent } from "./events.ts";
import { type ConversationState, goesWithItsMessages, messageCount, type RunningTool } from "./state.ts";

const KEPT_OUTPUT = 32_000;
const KEPT_NOTICES = 30;

/** The one reducer: the host and every view fold events with it. Parts that an event leaves alone keep their identity. */
export function reduce(state: ConversationState, event: ConversationEvent): ConversationState {
  return { ...state, ...changesFrom(state, event), seq: state.seq + 1 };
}

function changesFrom(state: ConversationState, event: ConversationEvent): Partial<ConversationState> {
  switch (event.type) {
    case "history/appended":
      return {
        history: {
          ...state.history,
          messages: [...state.history.messages, event.message],
          ids: [...state.history.ids, event.id],
        },
        reply: event.message.role === "assistant" ? null : state.reply,
      };
    case "history/replaced": {
      const end = event.history.start + event.history.messages.length;
      const notices = state.notices
        .filter((notice) => notice.after <= end || !goesWithItsMessages(notice))
        .map((notice) => (notice.after > end ? { ...notice, after: end } : notice));
      return { history: event.history, notices };
    }
    case "todos/changed":
      return { todos: event.todos };
    case "turn/changed":
      return { turn: event.turn };
    case "turn/ended":
      return {
        turn: null,
        ended: { id: event.id, kind: event.ending.kind },
        reply: event.reply ?? null,
        running: [],
        approvals: state.approvals.filter(({ ofSandbox, subagent }) => ofSandbox && !subagent),
      };
    case "reply/started": {
      // The model is asked again where it failed, so that failure is over.
      const left = state.notices.filter(({ level, after }) => level !== "error" || after < messageCount(state.history));
      return { reply: { text: "", reasoning: "" }, notices: left.length < state.notices.length ? left : state.notices };
    }
    case "reply/grew":
      return { reply: state.reply && { ...state.reply, [event.part]: state.reply[event.part] + event.text } };
    case "approval/asked":
      return { approvals: [...state.approvals, event.approval] };
    case "approval/settled":
      return { approvals: state.approvals.filter(({ id }) => id !== event.id) };
    case "tool/started":
      return { running: [...state.running, event.running] };
    case "tool/output":
      return withCall(state, event.id, ({ output }) => ({ output: tail(output + event.text) }));
    case "tool/subagent":
      return withCall(state, event.id, () => ({ subagent: event.subagent }));
    case "tool/done":
      return withCall(state, event.id, () => ({ done: true }));
    case "tool/ended":
      return { running: state.running.filter(({ id }) => id !== event.id) };
    case "queue/changed":
      return { queue: event.queue };
    case "draft/changed":
      return { draft: event.draft };
    case "conversation/renamed":
      return { id: event.id };
    case "parent/changed":
      return { parent: event.parent };
    case "permissions/changed":
      return { permissions: event.permissions };
    case "settings/changed":
      return { settings: event.settings };
    case "context/changed":
      return { context: event.context };
    case "views/changed":
      return { views: event.views };
    case "jobs/changed":
      return { jobs: event.jobs, usersJobs: event.usersJobs };
    case "move/changed":
      return { moving: event.moving };
    case "notice/added":
      return { notices: [...state.notices, event.notice].slice(-KEPT_NOTICES) };
    case "host/closed":
      return { closed: event.closing };
  }
}

function withCall(
  { running }: ConversationState,
  id: string,
  change: (call: RunningTool) => Partial<RunningTool>,
): Partial<ConversationState> {
  return { running: running.map((call) => (call.id === id ? { ...call, ...change(call) } : call)) };
}

function tail(output: string): string {
  // The cut may fall inside a surrogate pair.
  return output.length > KEPT_OUTPUT ? output.slice(-KEPT_OUTPUT).replace(/^[\udc00-\udfff]/, "") : output;
}
