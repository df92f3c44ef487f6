import type { ConversationState } from "./state.ts";

export const UNSAVED_REPLY = "The disk refused this reply. It is kept, and is saved once there is room.";

/** A reply outlasts its turn only when the log could not take it. */
export function hasUnsavedReply({ reply, turn }: ConversationState): boolean {
  return reply !== null && turn === null;
}
