import type { Activity, EndedTurn } from "../../../protocol/state.ts";

/** Why a conversation wants the user: an approval waits, or a turn ended in this way while they looked elsewhere. */
export type Mark = "approval" | "finished" | "failed" | "stopped";

/** What is heard of a conversation. One with no host is idle, and only its log tells how its last turn ended. */
export interface Report {
  activity: Activity;
  ended?: EndedTurn;
  unfinished: boolean;
}

/** What a tab remembers of a conversation. `ended` is the last turn whose end it has heard of. */
export interface Known {
  activity: Activity;
  ended?: string;
  mark?: Mark;
}

const ENDINGS = { done: "finished", failed: "failed", interrupted: "stopped", stepLimit: "stopped" } as const;

/** `watched`: the user is looking at the conversation. */
export function afterReport(before: Known, { activity, ended, unfinished }: Report, watched: boolean): Known {
  const known = { activity, ended: ended?.id ?? before.ended };
  if (activity === "approval") return { ...known, mark: "approval" };
  if (activity === "working" || watched) return known;
  if (ended && ended.id !== before.ended) return { ...known, mark: ENDINGS[ended.kind] };
  if (before.activity !== "idle") return { ...known, mark: unfinished ? "stopped" : "finished" };
  return { ...known, mark: before.mark };
}
