import type { Conversation } from "../agent/conversation.ts";
import { awaitsResults, pairedRange } from "../agent/pairs.ts";
import type { Places } from "../config/places.ts";
import type { Message } from "../protocol/message.ts";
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
  journal.store.fork(
    id,
    after === undefined ? undefined : lastCopied(journal.messages, after),
    forkTitle(site.places, journal.state.settings.title, name),
  );
  return id;
}

/** A reply is copied with the results of all its calls, or not at all. */
function lastCopied(log: readonly Message[], after: number): number {
  const { start, end } = pairedRange(log, after);
  return (awaitsResults(log, after) ? start : end) - 1;
}

/** The given name if no conversation has it, or a new one when none is given. */
export function freeName(places: Places, name: string | undefined): string {
  if (!name) return generateId(places);
  if (conversationExists(places, name)) throw new Refusal("conflict", `There is a conversation named ${name} already.`);
  return name;
}
