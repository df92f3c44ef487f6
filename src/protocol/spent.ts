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
  for (const { metadata } of log) {
    if (!metadata) continue;
    const { usage, cost, segue } = metadata;
    if (usage || cost !== undefined)
      add({ input: inputOf(usage), output: usage?.output_tokens, cached: usage?.cache_read_tokens, cost });
    if (segue?.result?.subagent) add(segue.result.subagent.spent);
  }
  for (const { subagent } of running) add(subagent?.spent);
  return total;
}
