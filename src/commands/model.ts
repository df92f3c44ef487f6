import type { Conversation } from "../agent/conversation.ts";
import { NO_MODEL } from "../agent/models.ts";
import { knownModels } from "../models/catalog.ts";
import type { Completion } from "../protocol/outcome.ts";
import { EFFORTS } from "../protocol/state.ts";
import { type Command, changed, say, words, wrongUsage } from "./command.ts";

export const model: Command = {
  name: "model",
  usage: "[provider/model]",
  summary: "Show or change the model",
  complete: (conversation) => choices(conversation, true),
  run({ conversation }, name) {
    const { model: current, toolFormat } = conversation.state.settings;
    // During a turn, naming the current model takes back a change that waits.
    if (name === "" || (name === current && !conversation.turns.busy))
      return say(current ? `Model: ${current} (tool format: ${toolFormat})` : NO_MODEL);
    return changed(conversation.change({ model: name }));
  },
};

export const models: Command = {
  name: "models",
  usage: "[text]",
  summary: "List the models that you have keys for, or search all",
  run({ conversation }, text) {
    const found = choices(conversation, text !== "").filter(({ value }) =>
      value.toLowerCase().includes(text.toLowerCase()),
    );
    if (found.length === 0) return say(`No known model has "${text}" in its name. /model takes any provider/model.`);
    const rows = found.map(({ value, summary = "" }) => [value, summary]);
    return { output: [{ kind: "table", rows }], action: text === "" ? { type: "pick", command: "/model" } : undefined };
  },
};

export const effort: Command = {
  name: "effort",
  usage: "[level]",
  summary: `Show or set how hard the model reasons: ${EFFORTS.join(", ")}`,
  complete: () => words(EFFORTS),
  run({ conversation }, level) {
    if (level === "") return say(`Effort: ${conversation.state.settings.effort ?? "the model's default"}`);
    const known = EFFORTS.find((effort) => effort === level.toLowerCase());
    if (!known) throw wrongUsage({ ...effort, usage: `[${EFFORTS.join("|")}]` });
    return changed(conversation.change({ effort: known }));
  },
};

/** The current model and the favourites, then those that can be used, then perhaps the rest. */
function choices({ config, state }: Conversation, unconfiguredToo: boolean): Completion[] {
  const { sources, user } = config.current;
  const summaries = new Map<string, string>();
  if (state.settings.model) summaries.set(state.settings.model, "current");
  for (const id of user.models.favorites) if (!summaries.has(id)) summaries.set(id, "favourite");
  const known = knownModels(sources).filter(({ configured }) => configured || unconfiguredToo);
  for (const { id, contextWindow, price, configured } of known.sort((a, b) => +b.configured - +a.configured)) {
    const facts = [
      `${Math.round(contextWindow / 1000)}k`,
      price && `$${price.input} in, $${price.output} out`,
      !configured && "no key",
    ];
    summaries.set(id, [summaries.get(id), ...facts].filter(Boolean).join(" · "));
  }
  if (!summaries.has("tour")) summaries.set("tour", "a scripted walk-through, not a model");
  return [...summaries].map(([value, summary]) => ({ value, summary }));
}
