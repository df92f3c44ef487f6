import type { FileChange, Message } from "../../protocol/message.ts";
import { idsOf } from "../../protocol/message-ids.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { diffsOf } from "../../snapshots/diffs.ts";
import { historiesOf, isSpan, joined, positionOf, spansByPrompt } from "../../snapshots/history.ts";
import type { Span } from "../../store/ledger.ts";
import { shownPath } from "../../tools/paths.ts";
import type { Parts } from "../scope.ts";

// The log's prompts, and the changes that go with each.

export interface Prompt {
  id: string;
  index: number;
  message: Message;
}

export function promptsOf({ journal: { messages } }: Parts): Prompt[] {
  const ids = idsOf(messages);
  return messages.flatMap((message, index) =>
    message.role === "user" && !message.hide ? [{ id: ids[index] ?? "", index, message }] : [],
  );
}

/** Counted from the last, which is 1. */
export function nthLastPrompt(parts: Parts, count: number): Prompt {
  const prompts = promptsOf(parts);
  const prompt = prompts[prompts.length - count];
  if (prompt) return prompt;
  throw new Refusal(
    "missing",
    prompts.length === 0
      ? "There is no prompt yet."
      : `There are only ${prompts.length} prompts, so the most is ${prompts.length}.`,
  );
}

/** All spans from that prompt's turn on, also those of turns that were undone or retried since. */
export function spansSince(parts: Parts, { id }: Pick<Prompt, "id">): Span[] {
  const { entries } = parts.changes.ledger;
  const ids = promptsOf(parts).map((prompt) => prompt.id);
  return entries.slice(positionOf(entries, ids, ids.indexOf(id))).filter(isSpan);
}

/** The spans that came after the message at this index of the log. */
export function spansAfter(parts: Parts, index: number): Span[] {
  const prompts = promptsOf(parts);
  const [own, next] = [
    prompts.findLast((prompt) => prompt.index <= index),
    prompts.find((prompt) => prompt.index > index),
  ];
  const rest = own
    ? (spansByPrompt(parts.changes.ledger.entries).get(own.id) ?? []).filter(
        (span) => span.index > index + 1 || own.index === index,
      )
    : [];
  return [...new Set([...rest, ...(next ? spansSince(parts, next) : [])])];
}

export function filesIn(parts: Parts, spans: Span[]): string[] {
  const files = historiesOf(parts.changes.archive, spans).filter((file) => joined(file).length > 0);
  return files.map(({ place }) => shownPath(place, parts.workspace.path));
}

export function filesChangedAfter(parts: Parts, index: number): string[] {
  return filesIn(parts, spansAfter(parts, index));
}

/** What the agent has changed in one turn, or in the whole conversation. */
export async function listChanges(parts: Parts, prompt?: Prompt): Promise<FileChange[]> {
  const { changes, workspace } = parts;
  await changes.rest();
  const { archive, ledger } = changes;
  const spans = prompt ? (spansByPrompt(ledger.entries).get(prompt.id) ?? []) : ledger.entries.filter(isSpan);
  const recorded = await diffsOf(archive, archive.git ? historiesOf(archive, spans) : [], workspace.path);
  // The file tools keep the first version of a file that no snapshot covers, as release 1 did of all.
  const older = prompt ? [] : await workspace.toolbox.changes();
  const rest = recorded.filter(({ path }) => !older.some((change) => change.path === path));
  return [...older, ...rest.map((change) => ({ ...change, canTakeBack: true }))].sort((a, b) =>
    a.path < b.path ? -1 : 1,
  );
}
