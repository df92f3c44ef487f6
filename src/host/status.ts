import type { HostStatus } from "../protocol/requests.ts";
import { activityOf, type ConversationState, messageCount } from "../protocol/state.ts";

export function statusOf(state: ConversationState): HostStatus {
  const { id, views, settings, history, jobs, parent } = state;
  return {
    conversation: id,
    pid: process.pid,
    activity: activityOf(state),
    ended: state.ended,
    views,
    workspace: settings.workspace,
    title: settings.title,
    messages: messageCount(history),
    jobs,
    parent,
  };
}
