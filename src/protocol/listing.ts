import type { Activity } from "./state.ts";
import type { ViewInfo } from "./views.ts";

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
  /** Present while the conversation has a host. */
  live?: { activity: Activity; views: ViewInfo[] };
}

/** A table of conversations, with its heading. */
export function listingRows(conversations: ConversationSummary[]): string[][] {
  const rows = conversations.map(({ id, modified, title, preview }) => {
    const local = new Date(modified - new Date(modified).getTimezoneOffset() * 60_000);
    const about = (title ?? preview ?? "").replace(/\s+/g, " ").slice(0, 60);
    return [id, local.toISOString().slice(0, 16).replace("T", " "), about];
  });
  return [["NAME", "CHANGED", "ABOUT"], ...rows];
}
