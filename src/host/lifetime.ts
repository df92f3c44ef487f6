import type { ConversationState } from "../protocol/state.ts";
import { needs } from "../protocol/views.ts";

const IDLE_SECONDS = 5 * 60;
const WAITING_SECONDS = 24 * 60 * 60;
const LONGEST_TIMER_SECONDS = 2_000_000;

/** How long the host stays if nothing changes; `null` for as long as it takes. Tabs and parked terminals do not keep it. */
export function secondsToLive(state: ConversationState, idleSeconds = IDLE_SECONDS): number | null {
  const { views, turn, jobs } = state;
  const approval = state.approvals.length > 0;
  const watched = views.some((view) => needs(view, "host") && !view.parked);
  if (watched || (turn && !approval)) return null;
  // A subagent that has finished, and that no one looks at, ends with its jobs.
  if (state.parent && !turn && views.length === 0) return 0;
  return approval || jobs > 0 ? WAITING_SECONDS : Math.min(idleSeconds, LONGEST_TIMER_SECONDS);
}
