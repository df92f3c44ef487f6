import { counted } from "../../protocol/amounts.ts";
import type { ChangeCounts } from "../../protocol/message.ts";
import type { Notice } from "../../protocol/state.ts";
import { diffsOf } from "../../snapshots/diffs.ts";
import { type Archive, historiesOf, isSpan } from "../../snapshots/history.ts";
import type { Entry, Span } from "../../store/ledger.ts";

const MOST_NAMED = 8;

export const OVERLAP =
  "Another conversation was changing this workspace at the same time, so some of these changes may be its own.";

/** `a, b, c and 4 more`. */
export function some(names: string[], most = MOST_NAMED): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function summaryOf(changes: ChangeCounts[]): string {
  const total = (part: "added" | "removed"): number => changes.reduce((sum, change) => sum + change[part], 0);
  const [files, added, removed] = [counted(changes.length, "file"), total("added"), total("removed")];
  // A file that is binary, or too large to compare, has no lines to count.
  return added + removed === 0 ? files : `${files} +${added} -${removed}`;
}

export function missedIn(spans: Span[]): string[] {
  return [...new Set(spans.flatMap(({ missed }) => missed))];
}

export type TurnNotice = Omit<Notice, "id" | "after">;

export async function reportOf(
  archive: Archive,
  entries: Entry[],
  workspace: string,
  prompt: string | null,
): Promise<TurnNotice[]> {
  const spans = entries.filter(isSpan);
  if (spans.length === 0) return [];
  const changes = await diffsOf(archive, historiesOf(archive, spans), workspace);
  const missed = missedIn(spans);
  const notices: TurnNotice[] = [];
  if (missed.length > 0) notices.push({ level: "info", text: `/rewind cannot take back: ${some(missed)}.` });
  if (changes.length === 0) return notices;
  if (spans.some(({ overlapped }) => overlapped)) notices.push({ level: "warning", text: OVERLAP });
  return [...notices, { level: "info", text: summaryOf(changes), diffOf: prompt ?? undefined }];
}
