import { type Model, ModelFailure } from "../../models/model.ts";
import type { Message } from "../../protocol/message.ts";
import { listText } from "../../protocol/todos/commands.ts";
import { todosIn } from "../../protocol/todos/log.ts";
import { answerText, askAside } from "../aside.ts";
import { isPrompt } from "../prompt-message.ts";
import { showActivity, type TurnScope } from "../scope.ts";
import type { Entry } from "./entries.ts";
import { assembleContext } from "./messages.ts";
import { stepRequest } from "./request.ts";
import { clip, messageTokens, sum, tokensIn } from "./tokens.ts";
import { contextSize } from "./use.ts";

const INSTRUCTIONS = `Summarise this conversation between a user and a coding agent. The agent will go on from your summary alone.
Keep the user's goals and constraints, decisions and their reasons, files read or changed, commands that worked or failed,
and what remains to be done. Keep exact names, paths and error texts. Write the summary and nothing else.`;
const ON_CONTEXT = "Set the task aside for this one reply, and call no tool.";

/** Shares of the window. */
const KEPT_SHARE = 0.2;
const UNSEEN_SHARE = 0.4;
const SUMMARY_SHARE = 0.1;
const TRANSCRIPT_SHARE = 0.5;
const LEAST_TOKENS_PER_MESSAGE = 60;

/** `full`: the context nears the window. `overflow`: the provider refused it. `asked`: the user wants it. */
export type CompactCause = "full" | "overflow" | "asked";

/** Appends a summary that stands in for the earlier messages. Returns whether there was anything to gain. */
export async function compact(scope: TurnScope, model: Model, cause: CompactCause, focus = ""): Promise<boolean> {
  const { journal, signal } = scope;
  const window = model.facts.contextWindow;
  const { entries } = await assembleContext(scope, window);
  const total = tokensOf(entries);
  const keptBudget = Math.min(window * KEPT_SHARE, total / 4);
  // Results that the model has not seen yet stay whole if they can, or it would only ask for them again.
  const unseen = cause === "full" ? lastExchangeTokens(entries) : 0;
  const split = keptFrom(entries, Math.max(keptBudget, unseen > window * UNSEEN_SHARE ? 0 : unseen), cause !== "asked");
  const earlier = entries.slice(0, split).filter(({ message }) => !message.pinned);
  const nothingNew = earlier.every(({ message }) => message.metadata?.segue?.compaction);
  if (nothingNew || (cause === "full" && tokensOf(earlier) < window * SUMMARY_SHARE)) return false;

  showActivity(journal, "compacting");
  // After an overflow the window is not to be believed, but what was refused is known to be too much.
  const budget = Math.min(window * TRANSCRIPT_SHARE, cause === "overflow" ? total / 2 : total);
  const instructions = focus ? `${INSTRUCTIONS}\nThe user asks you to attend to: ${focus}` : INSTRUCTIONS;
  const written =
    (cause === "overflow" ? null : await summariseContext(scope, model, instructions)) ??
    (await summariseTranscript(scope, model, earlier, budget, instructions));
  if (signal.aborted) return false;

  const kept = entries.slice(split);
  // From the log, since in a long turn an earlier summary already stands in for it.
  const promptAt = journal.messages.findLastIndex(isPrompt);
  const request = kept.some(({ index }) => index === promptAt) ? undefined : journal.messages[promptAt]?.content;
  const limit = Math.max(200, Math.min(window * SUMMARY_SHARE, budget / 2));
  const text = written ? answerText(written) : "";
  // The list as it was before the kept messages, whose calls the model still sees.
  const todos = todosIn(journal.messages.slice(0, kept[0]?.index));
  const content = [
    "The earlier part of this conversation was replaced by this summary, to fit the context:",
    clip(text || transcript(earlier, limit), limit),
    ...(todos.length > 0 ? [clip(listText(todos), limit)] : []),
    ...(request ? ["The user's latest request was:", clip(request, limit)] : []),
  ].join("\n\n");
  const compaction = { kept: journal.messages.length - (kept[0]?.index ?? journal.messages.length) };
  const { model: writer, usage, cost } = written?.metadata ?? {};
  journal.record({
    role: "system",
    content,
    hide: true,
    metadata: { model: writer, usage, cost, segue: { compaction } },
  });
  const sizes = `about ${tokensOf(earlier)} tokens to ${tokensIn(content)}`;
  journal.notice("info", `Compacted ${earlier.length} earlier messages, from ${sizes}. The log keeps them all.`);
  return true;
}

function tokensOf(entries: Entry[]): number {
  return sum(entries, ({ message }) => messageTokens(message));
}

/** Those of the last reply or prompt, and of the results after it. */
function lastExchangeTokens(entries: Entry[]): number {
  return tokensOf(entries.slice(entries.findLastIndex(({ message }) => message.role !== "system")));
}

/** Where the kept tail begins. It is never at a result, so a call and its result both go or both stay. */
function keptFrom(entries: Entry[], budget: number, keepLast: boolean): number {
  let split = entries.length;
  let tokens = 0;
  for (let at = entries.length - 1; at >= 0; at--) {
    const { message } = entries[at] as Entry;
    tokens += messageTokens(message);
    // A prompt that waits for its answer is never summarised.
    const waits = keepLast && at === entries.length - 1 && message.role === "user";
    if ((tokens > budget && !waits) || message.metadata?.segue?.compaction) break;
    if (message.role !== "system") split = at;
  }
  return split;
}

/** Asks at the end of the context as it is, which the provider has cached. `null` if that gives no summary. */
async function summariseContext(scope: TurnScope, model: Model, instructions: string): Promise<Message | null> {
  const { used, window } = await contextSize(scope, model);
  if (used > window * (1 - SUMMARY_SHARE)) return null;
  const step = await stepRequest(scope, model);
  const messages = [...step.messages, { role: "user", content: `${instructions}\n${ON_CONTEXT}` }];
  try {
    const { message, calls, problem } = await model.generate(
      { ...step, messages, aside: "onContext" },
      {},
      scope.signal,
    );
    return message && calls.length === 0 && !problem && answerText(message) !== "" ? message : null;
  } catch (error) {
    // A transcript is shorter, and has no tools or images for the provider to object to.
    if (error instanceof ModelFailure && (error.kind === "overflow" || error.kind === "other")) return null;
    throw error;
  }
}

/** `null` when even a short transcript overflows; an extract then stands in for the summary. */
async function summariseTranscript(
  scope: TurnScope,
  model: Model,
  earlier: Entry[],
  budget: number,
  instructions: string,
): Promise<Message | null> {
  for (const tokens of [budget, budget / 4]) {
    try {
      const request = {
        instructions,
        text: transcript(earlier, tokens),
        stream: scope.config.current.settings.stream,
      };
      return await askAside(model, scope.journal.store.folder, request, scope.signal);
    } catch (error) {
      if (!(error instanceof ModelFailure) || error.kind !== "overflow") throw error;
    }
  }
  return null;
}

/** The messages as one text. The longest are cut first, so that short prompts stay whole. */
export function transcript(entries: Entry[], budget: number): string {
  const sizes = entries.map(({ message }) => messageTokens(message));
  let each = budget;
  while (each > LEAST_TOKENS_PER_MESSAGE && sum(sizes, (size) => Math.min(size, each)) > budget) each *= 0.8;
  const speaker = ({ role }: Message): string => (role === "system" ? "tool" : role);
  return clip(
    entries.map(({ message }) => `[${speaker(message)}]\n${clip(message.content, each)}`).join("\n\n"),
    budget * 1.1,
  );
}
