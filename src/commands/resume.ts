import { basename } from "node:path";
import type { Conversation } from "../agent/conversation.ts";
import { abbreviateHome } from "../config/places.ts";
import { branchedName, lineageNote, type Nested, nested } from "../protocol/families.ts";
import { type ConversationSummary, listingRows } from "../protocol/listing.ts";
import type { Message } from "../protocol/message.ts";
import type { Completion } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import { conversationExists, faultOfId } from "../store/ids.ts";
import { idsWithTitle, listConversations } from "../store/list.ts";
import { type Command, say } from "./command.ts";

export const resume: Command = {
  name: "resume",
  usage: "[name|title]",
  summary: "Go to another conversation",
  complete: completeConversation,
  run({ conversation, view }, named) {
    if (isAbsentSubagent(conversation, named)) {
      // The view's own machine may have it.
      if (view.on) return { action: { type: "open", conversation: named } };
      throw new Refusal("missing", `The subagent ${named} was deleted, or ran on another machine and stayed there.`);
    }
    if (named !== "") {
      const id = findConversation(conversation, named);
      if (id === conversation.state.id) return say("That is this conversation.");
      return { action: { type: "open", conversation: id } };
    }
    const recent = others(conversation, "").slice(0, 20);
    if (recent.length === 0) return say("There is no other conversation.");
    const { home } = conversation.site.places;
    const workspaces = ["WORKSPACE", ...recent.map(({ workspace }) => abbreviateHome(workspace ?? "", home))];
    const rows = listingRows(recent).map((row, at) => [...row, workspaces[at] ?? ""]);
    return { output: [{ kind: "table", rows }], action: { type: "pick", command: "/resume" } };
  },
};

export function completeConversation(conversation: Conversation, typed: string): Completion[] {
  return others(conversation, typed).map((listed) => {
    const { id, title, preview, workspace } = listed;
    return {
      value: id,
      label: branchedName(listed),
      summary: [lineageNote(listed), workspace && basename(workspace), title ?? preview].filter(Boolean).join(" · "),
      keywords: [title, preview, workspace].filter(Boolean).join(" "),
    };
  });
}

/** The conversation with this name, or else the only one with this title. */
export function findConversation({ site: { places } }: Conversation, named: string): string {
  const texts = [named, named.replace(/^(["'])(.*)\1$/, "$2")];
  const name = texts.find((text) => !faultOfId(text) && conversationExists(places, text));
  const [id, ...more] = name ? [name] : idsWithTitle(places, texts);
  if (!id) throw new Refusal("missing", `There is no conversation named ${named}. /resume lists them.`);
  if (more.length === 0) return id;
  const names = [id, ...more].slice(0, 10).join(", ");
  throw new Refusal("conflict", `${more.length + 1} conversations have that title. Give a name instead: ${names}.`);
}

function isAbsentSubagent({ site, journal }: Conversation, id: string): boolean {
  const isItsResult = ({ metadata }: Message): boolean => metadata?.segue?.result?.subagent?.id === id;
  return !faultOfId(id) && !conversationExists(site.places, id) && journal.messages.some(isItsResult);
}

/** Those of this workspace come first. */
function others({ site, state }: Conversation, query: string): Nested<ConversationSummary>[] {
  const isHere = ({ workspace }: ConversationSummary): number => Number(workspace === state.settings.workspace);
  const listed = listConversations(site.places, { query, limit: 200 })
    .filter(({ id }) => id !== state.id)
    .sort((a, b) => isHere(b) - isHere(a));
  return nested(listed);
}
