import { ancestorsOf } from "./families.ts";
import type { Activity, EndedTurn } from "./state.ts";

/** Why a conversation wants the user: an approval waits, or a turn ended in this way while they looked elsewhere. */
export type Mark = "approval" | "finished" | "failed" | "stopped";

/** What is heard of a conversation. One with no host is idle, and only its log tells how its last turn ended. */
export interface Report {
  activity: Activity;
  ended?: EndedTurn;
  unfinished: boolean;
}

/** What a view remembers of a conversation. `ended` is the last turn whose end it has heard of. */
export interface Known {
  activity: Activity;
  ended?: string;
  mark?: Mark;
}

const ENDINGS = { done: "finished", failed: "failed", interrupted: "stopped", stepLimit: "stopped" } as const;

/** `watched`: an ending is no news, since the user is looking, or it is a subagent's and goes to its parent. */
export function afterReport(before: Known, { activity, ended, unfinished }: Report, watched: boolean): Known {
  const known = { activity, ended: ended?.id ?? before.ended };
  if (activity === "approval") return { ...known, mark: "approval" };
  if (activity === "working" || watched) return known;
  if (ended && ended.id !== before.ended) return { ...known, mark: ENDINGS[ended.kind] };
  if (before.activity !== "idle") return { ...known, mark: unfinished ? "stopped" : "finished" };
  return { ...known, mark: before.mark };
}

/** The marked conversations, without those whose approval is a subagent's that they pass on. */
export function countedOnce(marks: ReadonlyMap<string, Mark>, parentOf: (id: string) => string | undefined): string[] {
  const passingOn = new Set([...marks].flatMap(([id, mark]) => (mark === "approval" ? ancestorsOf(id, parentOf) : [])));
  return [...marks].flatMap(([id, mark]) => (mark === "approval" && passingOn.has(id) ? [] : [id]));
}

/** Whether an approval waits in an ancestor or a subagent of this conversation too, which makes its own no news. */
export function isAskedInFamily(
  id: string,
  marks: ReadonlyMap<string, Mark>,
  parentOf: (id: string) => string | undefined,
): boolean {
  const isAbove = (upper: string, lower: string): boolean => ancestorsOf(lower, parentOf).includes(upper);
  return [...marks].some(([other, mark]) => mark === "approval" && (isAbove(id, other) || isAbove(other, id)));
}

export function marksIn(known: ReadonlyMap<string, Known>): Map<string, Mark> {
  return new Map([...known].flatMap(([id, { mark }]) => (mark ? [[id, mark] as const] : [])));
}
