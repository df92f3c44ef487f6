import { once } from "node:events";
import { type Model, ModelFailure, type ModelReply } from "../models/model.ts";
import type { Message } from "../protocol/message.ts";
import { callId, withId } from "../protocol/message-ids.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import type { QueuedPrompt, TurnEnding } from "../protocol/state.ts";
import { modeOf } from "../protocol/state.ts";
import { encodeAhead } from "../store/line.ts";
import { pauseIfLong } from "../store/steps.ts";
import { NOT_SAVED, resultMessage } from "./calls/result.ts";
import { runCalls } from "./calls/run.ts";
import { compact } from "./context/compact.ts";
import { stepRequest } from "./context/request.ts";
import { contextSize } from "./context/use.ts";
import { Budget, LoopGuard } from "./guards.ts";
import { afterSteering } from "./policy.ts";
import { promptMessage } from "./prompt-message.ts";
import { refreshRights, showActivity, type TurnScope } from "./scope.ts";

const MOST_CORRECTIONS = 3;
const MOST_OVERFLOW_RECOVERIES = 2;

/** The one turn loop: ask the model, run its calls, and go round again until a reply has none. */
export async function runTurn(scope: TurnScope): Promise<TurnEnding> {
  const { journal, config, models, workspace, options, signal, lineage } = scope;
  const modelId = models.get(options.model).id;
  const maxSteps = options.maxSteps ?? config.current.maxSteps ?? Number.POSITIVE_INFINITY;
  const [loops, budget] = [new LoopGuard(scope), new Budget(scope)];
  scope.budget = budget;
  await refreshRights(scope);
  scope.changes.beginTurn(modeOf(journal.state) !== "plan");
  await workspace.toolbox.prepareMode();
  if (!signal.aborted) await Promise.race([workspace.mcpReady, once(signal, "abort")]);
  scope.turnHooks = await scope.hooks.beginTurn(signal);

  for (let step = 0, corrections = 0; !signal.aborted; step++) {
    if (step >= maxSteps) {
      journal.notice("warning", `Stopped at the step limit of ${maxSteps}.`);
      return { kind: "stepLimit" };
    }
    await scope.beforeStep();
    if (step > 0) await refreshRights(scope);
    if (signal.aborted) break;
    budget.require();
    workspace.tellNews();
    if (await takeSteers(scope)) loops.reset();
    const { lessons } = await workspace.library.catalog();
    if (lessons.length > 0) await (await import("./skills/lessons.ts")).addLessons(scope, lessons);
    await scope.changes.beginStep();
    const { message, calls, problem, truncated } = await askWithinWindow(scope, modelId);
    if (calls.length === 0 && !problem) await scope.changes.settle();
    const isPlan = !lineage && modeOf(journal.state) === "plan" && calls.length === 0 && !problem;
    const reply = message && withId(isPlan ? asPlan(message) : message);
    const named = calls.map((call, at) => ({ id: callId(reply?.metadata?.segue?.id ?? scope.id, at), call }));
    if (reply) await encodeAhead(reply);
    try {
      if (reply) journal.record(reply);
    } catch (error) {
      for (const call of named) journal.owe(resultMessage(call, NOT_SAVED));
      throw error;
    }
    if (truncated) journal.notice("warning", "The reply stopped at the model's output limit.");
    if (calls.length > 0) showActivity(journal, "tool");
    budget.count();
    if (calls.length > 0) await pauseIfLong(message?.content);
    const results = await runCalls(scope, named, () => workspace.tools().tools);
    if (calls.length > 0 && !signal.aborted) loops.check(calls, results);
    corrections = problem ? corrections + 1 : 0;
    if (problem) journal.record({ role: "system", content: problem });
    if (calls.length > 0 || signal.aborted) continue;
    if (!problem && (await scope.turnHooks?.holdsOpen(reply, options.scripted))) continue;
    if (!problem) return { kind: signal.aborted ? "interrupted" : "done", truncated };
    if (corrections > MOST_CORRECTIONS) {
      const cause = `${modelId} wrote a call that cannot run, ${corrections} times in a row.`;
      throw new ModelFailure("other", `${cause} Ask for smaller steps, or change /model.`);
    }
  }
  return { kind: "interrupted" };
}

/** Moves a queued prompt into the log; `false` if a view changed, opened or dropped it while its files were being read. */
export async function takeFromQueue(scope: TurnScope, prompt: QueuedPrompt): Promise<boolean> {
  const { journal, queue } = scope;
  const message = await promptMessage(scope, prompt);
  if (!queue.prompts.some(({ id, text, editor }) => id === prompt.id && text === prompt.text && !editor)) return false;
  journal.append(message);
  queue.taken(prompt.id);
  return true;
}

function asPlan(reply: Message): Message {
  const own = reply.metadata?.segue;
  return own?.cut ? reply : { ...reply, metadata: { ...reply.metadata, segue: { ...own, plan: "proposed" } } };
}

/** Returns whether there were any. */
async function takeSteers(scope: TurnScope): Promise<boolean> {
  const steers = scope.queue.prompts.filter(
    ({ steer, held, editor, text }) => steer && !held && !editor && shellCommandOf(text) === null,
  );
  const authority = afterSteering(scope.authority);
  // With the workspace gone they stay in the queue, where the gate stops them.
  if (steers.length === 0 || !authority || !scope.workspace.exists) return false;
  for (const prompt of steers) if (await takeFromQueue(scope, prompt)) scope.authority = authority;
  return true;
}

/** Compacts when the context nears the window, and again if the provider says that it is past it. */
async function askWithinWindow(scope: TurnScope, modelId: string): Promise<ModelReply> {
  const { journal, models } = scope;
  // The model's window may be learned at any step.
  const model = (): Model => models.get(modelId);
  journal.catchUp();
  const { used, compactAt } = await contextSize(scope, model());
  if (used >= compactAt) await compact(scope, model(), "full");
  for (let recoveries = 0; ; recoveries++) {
    try {
      return await ask(scope, model());
    } catch (error) {
      if (!(error instanceof ModelFailure)) throw error;
      if (error.partial) journal.record(error.partial);
      if (error.kind !== "overflow" || recoveries === MOST_OVERFLOW_RECOVERIES) throw error;
      if (error.window) models.learnWindow(modelId, error.window);
      const shrank = await compact(scope, model(), "overflow");
      if (!shrank && !scope.signal.aborted) throw error;
    }
  }
}

async function ask(scope: TurnScope, model: Model): Promise<ModelReply> {
  const { journal, signal } = scope;
  const request = await stepRequest(scope, model);
  if (signal.aborted) return { message: null, calls: [] };
  const begin = (): void => {
    showActivity(journal, "model");
    journal.emit({ type: "reply/started" });
  };
  begin();
  return model.generate(
    request,
    {
      grew: (part, text) => journal.emit({ type: "reply/grew", part, text }),
      waiting: (retry) => showActivity(journal, "model", retry),
      restarted: begin,
    },
    signal,
  );
}
