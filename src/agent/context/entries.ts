import type { Message } from "../../protocol/message.ts";
import type { ContextPart } from "../../protocol/state.ts";
import { lastIndexWhere } from "../../store/tally.ts";
import { clip, messageTokens } from "./tokens.ts";

/** A message for the model, with its place in the log. */
export interface Entry {
  index: number;
  message: Message;
  part: ContextPart;
  tokens: number;
}

type Log = readonly Message[];

const lastSummaryIn = lastIndexWhere(({ metadata }) => metadata?.segue?.compaction);
/** The last entries of each log, if none of them can expire. */
const lasting = new WeakMap<Log, { key: string; length: number; entries: Entry[] }>();

/** What the model gets of the messages from `first` on. No result takes more than `resultTokens`. */
export function entriesOf(log: Log, first: number, resultTokens: number): Entry[] {
  const summaryAt = lastSummaryIn(log);
  const key = `${first} ${summaryAt} ${resultTokens}`;
  const last = lasting.get(log);
  const [earlier, from] = last?.key === key ? [last.entries, last.length] : [[], first];
  const summary = log[summaryAt];
  const keptFrom = Math.max(first, summaryAt - (summary?.metadata?.segue?.compaction?.kept ?? 0));
  // A summary goes as the user's, since what is kept after it may begin with a reply.
  const summaries = summary && from <= keptFrom ? [entryOf(summaryAt, { ...summary, role: "user" })] : [];

  const added: Entry[] = [];
  let repliesSince = 0;
  for (let index = log.length - 1; index >= from; index--) {
    const message = log[index] as Message;
    const { role, metadata, ephemeral_ttl: ttl } = message;
    const expired = ttl !== undefined && repliesSince > ttl;
    const aside =
      message.ui_only || metadata?.prompt_generation || metadata?.segue?.compaction || metadata?.error_class;
    if (index === keptFrom - 1) added.push(...summaries.splice(0));
    if (!expired && !aside && (index >= keptFrom || message.pinned)) {
      const content = role === "system" ? clip(message.content, resultTokens) : message.content;
      added.push(entryOf(index, content === message.content ? message : { ...message, content }));
    }
    if (role === "assistant") repliesSince++;
  }
  const entries = earlier.concat(summaries, added.reverse());
  if (added.every(({ message }) => message.ephemeral_ttl === undefined))
    lasting.set(log, { key, length: log.length, entries });
  return entries;
}

export function entryOf(index: number, message: Message): Entry {
  const part = message.role === "system" && !message.hide ? "toolOutput" : "messages";
  return { index, message, part, tokens: messageTokens(message) };
}
