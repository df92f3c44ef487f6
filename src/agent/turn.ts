import { once } from "node:events";
import { type Model, ModelFailure, type ModelReply } from "../models/model.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { QueuedPrompt, Turn, TurnEnding } from "../protocol/state.ts";
import type { Approvals } from "./approvals.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { compact } from "./context/compact.ts";
import { assembleContext } from "./context/messages.ts";
import { contextUse } from "./context/use.ts";
import type { Equipment } from "./equipment.ts";
import type { Journal } from "./journal.ts";
import { promptMessage } from "./prompt-message.ts";
import type { PromptQueue } from "./queue.ts";
import { NOT_SAVED, resultMessage, runCall } from "./tool-call.ts";

/** What a turn works with. */
export interface TurnScope {
  journal: Journal;
  equipment: Equipment;
  approvals: Approvals;
  queue: PromptQueue;
  checkpoint: Checkpoint;
  options: TurnOptions;
  signal: AbortSignal;
}

const MOST_CORRECTIONS = 3;
const MOST_OVERFLOW_RECOVERIES = 2;

/** The one turn loop: ask the model, run its calls, and go round again until a reply has none. */
export async function runTurn(scope: TurnScope): Promise<TurnEnding> {
  const { journal, equipment, options, signal } = scope;
  const modelId = equipment.model(options.model).id;
  const maxSteps = options.maxSteps ?? equipment.layers.maxSteps ?? Number.POSITIVE_INFINITY;
  if (!signal.aborted) await Promise.race([equipment.mcpReady, once(signal, "abort")]);

  for (let step = 0, corrections = 0; !signal.aborted; step++) {
    if (step >= maxSteps) {
      journal.notice("warning", `Stopped at the step limit of ${maxSteps}.`);
      return { kind: "stepLimit" };
    }
    // A script approves its own turn, and must not thereby approve someone else's prompt.
    const steering = options.autoApprove === true ? [] : scope.queue.prompts.filter(steers);
    for (const prompt of steering) await takeFromQueue(scope, prompt);

    const { message, calls, problem, truncated } = await askWithinWindow(scope, modelId);
    const waiting = [...calls];
    try {
      if (message) journal.record(message);
      if (truncated) journal.notice("warning", "The reply stopped at the model's output limit.");
      if (calls.length > 0) showActivity(journal, "tool");
      for (let call = waiting.shift(); call; call = waiting.shift())
        await runCall(scope, call, equipment.tools().tools);
    } finally {
      // Only a refused write leaves any.
      for (const call of waiting) journal.owe(resultMessage(call, NOT_SAVED));
    }

    corrections = problem ? corrections + 1 : 0;
    if (problem) journal.record({ role: "system", content: problem });
    const goesOn = calls.length > 0 || (problem !== undefined && corrections <= MOST_CORRECTIONS);
    if (!goesOn && !signal.aborted) return { kind: "done" };
  }
  return { kind: "interrupted" };
}

/** Moves a queued prompt into the log; `false` if a view changed or dropped it while its files were being read. */
export async function takeFromQueue({ journal, equipment, queue }: TurnScope, prompt: QueuedPrompt): Promise<boolean> {
  const message = await promptMessage(prompt, equipment, journal);
  if (!queue.prompts.some(({ id, text }) => id === prompt.id && text === prompt.text)) return false;
  journal.append(message);
  queue.taken(prompt.id);
  return true;
}

export function showActivity(journal: Journal, activity: Turn["activity"], retry?: Turn["retry"]): void {
  const { turn } = journal.state;
  if (!turn || (turn.activity === activity && turn.retry === retry)) return;
  journal.emit({ type: "turn/changed", turn: { ...turn, activity, retry } });
}

function steers({ steer, held, text }: QueuedPrompt): boolean {
  return steer === true && !held && shellCommandOf(text) === null;
}

/** Compacts when the context nears the window, and again if the provider says that it is past it. */
async function askWithinWindow(scope: TurnScope, modelId: string): Promise<ModelReply> {
  const { journal, equipment } = scope;
  // Its window may be learned at any step.
  const model = (): Model => equipment.model(modelId);
  journal.catchUp();
  const { used, compactAt } = await contextUse(journal, equipment, model());
  if (used >= compactAt) await compact(scope, model(), "full");
  for (let recoveries = 0; ; recoveries++) {
    try {
      return await ask(scope, model());
    } catch (error) {
      if (!(error instanceof ModelFailure)) throw error;
      if (error.partial) journal.record(error.partial);
      if (error.kind !== "overflow" || recoveries === MOST_OVERFLOW_RECOVERIES) throw error;
      if (error.window) equipment.learnedWindows.set(modelId, error.window);
      const shrank = await compact(scope, model(), "overflow");
      if (!shrank && !scope.signal.aborted) throw error;
    }
  }
}

async function ask({ journal, equipment, options, signal }: TurnScope, model: Model): Promise<ModelReply> {
  const { prompt, entries } = await assembleContext(journal, equipment, model.facts.contextWindow);
  if (signal.aborted) return { message: null, calls: [] };
  const { settings, chat } = equipment.layers;
  const begin = (): void => {
    showActivity(journal, "model");
    journal.emit({ type: "reply/started" });
  };
  begin();
  return model.generate(
    {
      messages: [...prompt, ...entries.map(({ message }) => message)],
      tools: equipment.tools().tools,
      format: settings.toolFormat,
      folder: journal.store.folder,
      stream: options.stream ?? settings.stream,
      effort: settings.effort ?? undefined,
      temperature: options.temperature ?? chat.temperature,
      topP: chat.topP,
      maxTokens: options.maxTokens ?? chat.maxTokens,
    },
    {
      grew: (part, text) => journal.emit({ type: "reply/grew", part, text }),
      waiting: (retry) => showActivity(journal, "model", retry),
      restarted: begin,
    },
    signal,
  );
}
