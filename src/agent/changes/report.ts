import { counted } from "../../protocol/amounts.ts";
import { newId } from "../../protocol/id.ts";
import type { ChangeCounts } from "../../protocol/message.ts";
import { messageCount } from "../../protocol/state.ts";
import { diffsOf } from "../../snapshots/diffs.ts";
import { type Archive, historiesOf, isSpan } from "../../snapshots/history.ts";
import type { Entry, Span } from "../../store/ledger.ts";
import type { Journal } from "../journal.ts";

const MOST_NAMED = 8;

export const OVERLAP =
  "Another conversation was changing this workspace at the same time, so some of these changes may be its own.";

/** `a, b, c and 4 more`. */
export function some(names: string[], most = MOST_NAMED): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function summaryOf(changes: ChangeCounts[]): string {
  const total = (part: "added" | "removed"): number => changes.reduce((sum, change) => sum + change[part], 0);
  return `${counted(changes.length, "file")} +${total("added")} -${total("removed")}`;
}

export function missedIn(spans: Span[]): string[] {
  return [...new Set(spans.flatMap(({ missed }) => missed))];
}

export async function reportTurn(
  journal: Journal,
  archive: Archive,
  entries: Entry[],
  prompt: string | null,
): Promise<void> {
  const spans = entries.filter(isSpan);
  if (spans.length === 0) return;
  const changes = await diffsOf(archive, historiesOf(archive, spans), journal.state.settings.workspace);
  const missed = missedIn(spans);
  if (missed.length > 0) journal.notice("info", `/rewind cannot take back: ${some(missed)}.`);
  if (changes.length === 0) return;
  if (spans.some(({ overlapped }) => overlapped)) journal.notice("warning", OVERLAP);
  const notice = {
    id: newId(),
    level: "info",
    text: summaryOf(changes),
    after: messageCount(journal.state.history),
    diffOf: prompt ?? undefined,
  } as const;
  journal.emit({ type: "notice/added", notice });
}
