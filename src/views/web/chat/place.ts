import { type ConversationState, type History, messageCount } from "../../../protocol/state.ts";

/** A place in the transcript: after that many messages, and after those notices. */
export interface Place {
  after: number;
  notices: Set<string>;
}

export function endOfLog({ history, notices }: ConversationState): Place {
  return { after: messageCount(history), notices: new Set(notices.map(({ id }) => id)) };
}

/** Below all that shows, a reply that is still growing included. */
export function endOfScreen(state: ConversationState): Place {
  return { ...endOfLog(state), after: messageCount(state.history) + (state.reply ? 1 : 0) };
}

/** How many messages at the start of the log a rewrite left as they were, as far as the loaded pages show. */
export function untouchedBy(before: History, now: History): number {
  const end = Math.min(messageCount(before), messageCount(now));
  for (let index = Math.max(before.start, now.start); index < end; index++) {
    const [old, fresh] = [index - before.start, index - now.start];
    if (before.ids[old] !== now.ids[fresh] || before.messages[old]?.content !== now.messages[fresh]?.content)
      return index;
  }
  return end;
}
