import type { Activity, ViewInfo } from "./state.ts";

/** A conversation in a list. Times are epoch milliseconds. */
export interface ConversationSummary {
  id: string;
  title: string | null;
  workspace: string | null;
  model: string | null;
  modified: number;
  /** The start of the last visible prompt or reply; `null` when nothing has been said yet. */
  preview: string | null;
}

export interface ListedConversation extends ConversationSummary {
  /** Present while it has a host. */
  live?: { activity: Activity; views: ViewInfo[] };
}
