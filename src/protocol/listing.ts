import { indentedName, type Nested } from "./families.ts";
import { type Message, type ToolFormat, typedText } from "./message.ts";
import type { Activity, EndedTurn } from "./state.ts";
import { historyRows, unmarkedText } from "./transcript.ts";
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
  /** The log ends in the middle of a turn. */
  unfinished: boolean;
  /** The conversation whose subagent this is, while that exists. */
  parent?: string;
  /** The machine that has it now. This is the copy that stayed. */
  movedTo?: string;
}

export interface ListedConversation extends ConversationSummary {
  /** Present while the conversation has a host. */
  live?: { activity: Activity; ended?: EndedTurn; views: ViewInfo[] };
}

/** For a conversation whose config names no tools. A fence with one of these tags is a call. */
const USUAL_TOOLS = ["shell", "ipython", "read", "save", "append", "patch", "browser"];

/** What a message says, without its reasoning, its files' text or Markdown's marks. Failing words, its first call. */
export function gistOf(message: Message, config: { toolFormat?: ToolFormat; tools?: string[] }): string {
  if (message.role !== "assistant") return typedText(message);
  const reading = { toolFormat: config.toolFormat ?? "markdown", tools: [...USUAL_TOOLS, ...(config.tools ?? [])] };
  const rows = historyRows({ start: 0, messages: [message] }, reading);
  const words = rows.flatMap((row) => (row.kind === "assistant" ? unmarkedText(row) : [])).join("\n");
  const call = rows.find((row) => row.kind === "tool");
  if (words.trim() === "") return call ? `${call.tool} ${call.summary}` : "";
  return words.replace(/^(#+ |```.*)|\*\*|`/gm, "");
}

/** A table of conversations, with its heading. */
export function listingRows(conversations: Nested<ConversationSummary>[]): string[][] {
  const rows = conversations.map((conversation) => {
    const { modified, title, preview, movedTo } = conversation;
    const local = new Date(modified - new Date(modified).getTimezoneOffset() * 60_000);
    const about = `${movedTo ? `(on ${movedTo}) ` : ""}${title ?? preview ?? ""}`.replace(/\s+/g, " ").slice(0, 60);
    return [indentedName(conversation), local.toISOString().slice(0, 16).replace("T", " "), about];
  });
  return [["NAME", "CHANGED", "ABOUT"], ...rows];
}
