import type { Conversation } from "../agent/conversation.ts";
import { type ConversationSummary, listingRows } from "../protocol/listing.ts";
import type { Completion } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import { conversationExists } from "../store/ids.ts";
import { listConversations } from "../store/list.ts";
import { type Command, say } from "./command.ts";

export const resume: Command = {
  name: "resume",
  usage: "[name]",
  summary: "Go to another conversation",
  complete: completeConversation,
  run({ conversation }, name) {
    if (name === conversation.state.id) return say("That is this conversation.");
    if (name !== "") {
      requireConversation(conversation, name);
      return { action: { type: "open", conversation: name } };
    }
    const recent = others(conversation, "", 20);
    if (recent.length === 0) return say("There is no other conversation.");
    return { output: [{ kind: "table", rows: listingRows(recent) }], action: { type: "pick", command: "/resume" } };
  },
};

export function completeConversation(conversation: Conversation, typed: string): Completion[] {
  return others(conversation, typed, 200).map(({ id, title, preview }) => ({
    value: id,
    summary: title ?? preview ?? "",
  }));
}

export function requireConversation({ site }: Conversation, name: string): void {
  if (conversationExists(site.places, name)) return;
  throw new Refusal("missing", `There is no conversation named ${name}. /resume lists them.`);
}

function others({ site, state }: Conversation, query: string, limit: number): ConversationSummary[] {
  return listConversations(site.places, { query: query || undefined, limit }).filter(({ id }) => id !== state.id);
}
