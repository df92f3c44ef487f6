import { existsSync } from "node:fs";
import { join } from "node:path";
import { openingLength } from "../../agent/context/messages.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { pairedRange } from "../../agent/pairs.ts";
import { readBytes } from "../../config/read.ts";
import { newId } from "../../protocol/id.ts";
import { tryJson } from "../../protocol/json.ts";
import { idsOf, indexOfId, lastId } from "../../protocol/message-ids.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { diffsOf } from "../../snapshots/diffs.ts";
import { historiesOf, isSpan } from "../../snapshots/history.ts";
import type { Entry } from "../../store/ledger.ts";
import { type Command, type CommandContext, say, table, wrongUsage } from "../command.ts";
import { rewindAsking } from "./confirm.ts";

// gptme's commands for named points. As there, neither asks; here, both can be undone.

type Point = Extract<Entry, { kind: "point" }>;

export async function runCheckpoint(context: CommandContext, command: Command, argument: string): Promise<Outcome> {
  const { conversation } = context;
  const { changes, workspace } = conversation;
  // Nothing is lost here by a dirty tree, so gptme's flag for one changes nothing.
  const [verb = "", ...rest] = argument.split(/\s+/).filter((word) => word !== "--include-dirty");
  const points = pointsOf(conversation, "checkpoint");
  const name = rest.join(" ");
  const { offReason } = await changes.recorder();
  if (offReason) throw new Refusal("unavailable", `Rewind is off, so there are no checkpoints: ${offReason}.`);
  if (/^create$/i.test(verb))
    return say(`Checkpoint ${points.length + 1} (${mark(conversation, "checkpoint", name).label}) is made.`);
  if (/^list$/i.test(verb) && name === "")
    return listed(points, "There are no checkpoints. /checkpoint create makes one.", (_, at) => `${at + 1}`);
  if (!/^(diff|restore)$/i.test(verb) || name === "") throw wrongUsage(command);

  const point =
    points.findLast(({ label }) => label === name) ??
    points[Number(name) - 1] ??
    points.find(({ id }) => id.startsWith(name));
  if (!point) throw new Refusal("missing", `There is no checkpoint ${name}. /checkpoint list shows them.`);
  const spans = changes.ledger.entries.slice(changes.ledger.entries.indexOf(point)).filter(isSpan);
  if (/^restore$/i.test(verb))
    return rewindAsking(context, { spans }, `take the agent's changes back to ${point.label}`, true);
  const diffs = await diffsOf(changes.archive, historiesOf(changes.archive, spans), workspace.path);
  return diffs.length > 0
    ? { output: [{ kind: "changes", changes: diffs }] }
    : say(`The agent has changed no file since ${point.label}.`);
}

export async function runBacktrack(context: CommandContext, command: Command, argument: string): Promise<Outcome> {
  const { conversation } = context;
  const log = conversation.journal.messages;
  const [, target = "", reason] = /^(.*?)(?:\s+--reason[\s=]+(.+))?$/s.exec(argument) ?? [];
  const points = [...gptmeMarks(conversation), ...pointsOf(conversation, "backtrack")];
  const [, label] = /^mark(?:\s+(.*)|$)/is.exec(target) ?? [];
  if (/^mark(\s|$)/i.test(target))
    return say(
      `Marked ${mark(conversation, "backtrack", label ?? "", points.length).label}, after message ${log.length}.`,
    );
  if (/^list$/i.test(target))
    return listed(points, "There are no marks. /backtrack mark makes one.", ({ length }) => `${length} messages`);
  if (target === "") throw wrongUsage(command);

  const point = points.findLast((each) => each.label === target);
  if (!point && !/^\d+$/.test(target))
    throw new Refusal("missing", `There is no mark ${target}. /backtrack list shows them.`);
  const marked = point?.last ? indexOfId(log, point.last) + 1 : undefined;
  if (marked === 0) throw new Refusal("missing", `The message that ${target} marks is no longer in the conversation.`);
  const kept = Math.max(marked ?? point?.length ?? Number(target), openingLength(log));
  if (kept >= log.length) return say("There is nothing after that point.");
  const { start } = pairedRange(log, kept);
  const outcome = await rewindAsking(
    context,
    { spans: [], cut: { from: idsOf(log, start, start + 1)[0] ?? "" } },
    `keep the first ${start} messages`,
    true,
  );
  if (reason) conversation.changes.tell(`The user's reason for going back: ${reason.replace(/^(["'])(.*)\1$/s, "$2")}`);
  return outcome;
}

function pointsOf({ changes }: Conversation, of: Point["of"]): Point[] {
  return changes.ledger.entries.filter((entry): entry is Point => entry.kind === "point" && entry.of === of);
}

function mark(
  conversation: Conversation,
  of: Point["of"],
  label: string,
  count = pointsOf(conversation, of).length,
): Point {
  const log = conversation.journal.messages;
  if (label.length > 100) throw new Refusal("tooLarge", "A label has at most 100 characters.");
  const point: Point = {
    kind: "point",
    of,
    id: newId(),
    label: label || `cp${count + 1}`,
    at: Date.now(),
    last: lastId(log),
    length: log.length,
  };
  conversation.changes.ledger.add(point);
  return point;
}

function gptmeMarks({ changes }: Conversation): Point[] {
  const file = join(changes.ledger.folder, "conv-checkpoints.jsonl");
  const lines = existsSync(file) ? readBytes(file).toString().split("\n") : [];
  return lines.flatMap((line): Point[] => {
    const { index, label, timestamp } = (tryJson(line) ?? {}) as Record<string, unknown>;
    const known = { kind: "point", of: "backtrack", id: "", last: null, at: Date.parse(`${timestamp}`) } as const;
    return typeof index === "number" && typeof label === "string" ? [{ ...known, label, length: index }] : [];
  });
}

function listed(points: Point[], none: string, first: (point: Point, at: number) => string): Outcome {
  const when = (at: number): string => (Number.isNaN(at) ? "" : new Date(at).toLocaleString("sv"));
  return points.length > 0
    ? table(points.map((point, at) => [first(point, at), point.label, when(point.at)]))
    : say(none);
}
