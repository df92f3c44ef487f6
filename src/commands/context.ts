import { compact as compactContext } from "../agent/context/compact.ts";
import { type Command, table } from "./command.ts";

export const context: Command = {
  name: "context",
  usage: "",
  summary: "Show what fills the context window",
  run: async ({ conversation }) => ({ output: [{ kind: "context", context: await conversation.measure() }] }),
};

export const tokens: Command = {
  name: "tokens",
  aliases: ["cost"],
  usage: "",
  summary: "Show the tokens used, and their cost",
  async run({ conversation }) {
    const { used, measured, window, spent } = await conversation.measure();
    const count = (amount: number): string => amount.toLocaleString("en-US");
    return table([
      ["Context", `${measured ? "" : "about "}${count(used)} of ${count(window)} tokens`],
      ["Input", `${count(spent.input)} tokens, ${count(spent.cached)} of them from the cache`],
      ["Output", `${count(spent.output)} tokens`],
      ["Cost", spent.cost === null ? "no price is known" : `$${spent.cost.toFixed(4)}`],
    ]);
  },
};

export const compact: Command = {
  name: "compact",
  usage: "[focus]",
  summary: "Summarise earlier messages to free the context",
  needsIdle: true,
  actsOn: "log",
  run({ conversation: { turns, journal }, input }, focus) {
    turns.start({ id: input.id, options: input.turn, activity: "compacting", needsModel: true }, async (scope) => {
      const compacted = await compactContext(scope, scope.models.get(), "asked", focus);
      if (scope.signal.aborted) return { kind: "interrupted" };
      if (!compacted) journal.notice("info", "There is nothing to compact yet.");
      return { kind: "done" };
    });
    return {};
  },
};
