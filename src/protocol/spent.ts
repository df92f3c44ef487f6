import type { Message, Spent, Usage } from "./message.ts";

export const NOTHING_SPENT: Spent = { input: 0, output: 0, cached: 0, cost: null };

export function inputOf(usage: Usage = {}): number {
  return (usage.input_tokens ?? 0) + (usage.cache_read_tokens ?? 0) + (usage.cache_creation_tokens ?? 0);
}

/** What these messages took, with the subagents whose results they hold and those of the calls that still run. */
export function spentIn(log: readonly Message[], running: readonly { subagent?: { spent: Spent } }[] = []): Spent {
  const total = { ...NOTHING_SPENT };
  const add = ({ input = 0, output = 0, cached = 0, cost }: Partial<Spent> = {}): void => {
    total.input += input;
    total.output += output;
    total.cached += cached;
    if (typeof cost === "number") total.cost = (total.cost ?? 0) + cost;
  };
  for (const { metadata: { usage, cost, segue } = {} } of log) {
    add({ input: inputOf(usage), output: usage?.output_tokens, cached: usage?.cache_read_tokens, cost });
    add(segue?.result?.subagent?.spent);
  }
  for (const { subagent } of running) add(subagent?.spent);
  return total;
}
