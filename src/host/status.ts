import type { Journal } from "../agent/journal.ts";
import type { HostStatus } from "../protocol/requests.ts";
import { activityOf, type ConversationState, messageCount } from "../protocol/state.ts";
import { recordedParent } from "../store/parents.ts";

/** Gives the way to read a host's status. The disk is read once, here. */
export function statusReader(journal: Journal): () => HostStatus {
  const parent = recordedParent(journal.store.folder);
  return () => statusOf(journal.state, parent);
}

function statusOf(state: ConversationState, parent: string | undefined): HostStatus {
  const { id, views, settings, history, jobs } = state;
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
