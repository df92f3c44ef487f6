import type { Conversation } from "../agent/conversation.ts";
import type { Places } from "../config/places.ts";
import { Refusal } from "../protocol/refusal.ts";
import { forkTitle } from "../store/fork-title.ts";
import { conversationExists, generateId } from "../store/ids.ts";
import { type Command, say } from "./command.ts";

export const fork: Command = {
  name: "fork",
  usage: "[name]",
  summary: "Go on in a copy of this conversation",
  needsIdle: true,
  actsOn: "log",
  run({ conversation }, name) {
    const id = forkConversation(conversation, name);
    return { ...say(`Forked to ${id}.`), action: { type: "open", conversation: id } };
  },
};

export function forkConversation({ journal, site }: Conversation, name?: string, after?: number): string {
  const id = freeName(site.places, name);
  journal.store.fork(id, after, forkTitle(site.places, journal.state.settings.title, name));
  return id;
}

/** The given name if no conversation has it, or a new one when none is given. */
export function freeName(places: Places, name: string | undefined): string {
  if (!name) return generateId(places);
  if (conversationExists(places, name)) throw new Refusal("conflict", `There is a conversation named ${name} already.`);
  return name;
}
