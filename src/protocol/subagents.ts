import { dollars } from "./amounts.ts";
import type { SubagentFacts } from "./message.ts";
import type { ConversationState, SubagentProgress } from "./state.ts";

const STATES: Record<SubagentProgress["state"], string> = {
  starting: "starting",
  working: "working",
  approval: "waits for you",
  silent: "no answer",
  ended: "ended",
};

/** What a row says after a subagent's name: its state and cost, and last its latest step, which may be long. */
export function subagentWords({ spent, state, step }: SubagentFacts & Partial<SubagentProgress>): string[] {
  return [state && STATES[state], spent?.cost && dollars(spent.cost), step].flatMap((word) => word || []);
}

/** The subagents that a view can open: those at work, and then those of the loaded history, newest first. */
export function subagentsOf({ running, history }: ConversationState): { id: string; task: string; runs: boolean }[] {
  const ended = history.messages.flatMap(({ metadata }) => metadata?.segue?.result ?? []).reverse();
  const all = [...running, ...ended].flatMap(({ subagent, summary = "" }, at) =>
    subagent ? [{ id: subagent.id, task: summary, runs: at < running.length }] : [],
  );
  return all.filter(({ id }, at) => all.findIndex((other) => other.id === id) === at);
}
