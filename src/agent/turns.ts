import { once } from "node:events";
import type { Message } from "../protocol/message.ts";
import { callId } from "../protocol/message-ids.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { QueuedSeen } from "../protocol/seen.ts";
import type { QueuedPrompt, Turn, TurnEnding } from "../protocol/state.ts";
import { runCalls } from "./calls/run.ts";
import { endInFailure, reportingErrors } from "./failure.ts";
import { passGate } from "./gate.ts";
import { type Authority, authorityOf } from "./policy.ts";
import { situationIn } from "./prompt/situation.ts";
import { promptMessage } from "./prompt-message.ts";
import { isInLog } from "./recovery.ts";
import type { Parts, TurnScope } from "./scope.ts";
import { requireNoOtherTurn } from "./stale.ts";
import { notItsOwn } from "./subagents/lineage.ts";
import { runTurn, takeFromQueue } from "./turn.ts";

export interface TurnPlan {
  id: string;
  /** How the sender wants the turn run. It is never saved, so a restored prompt approves nothing by itself. */
  options: TurnOptions;
  activity?: Turn["activity"];
  /** The turn is refused if there is no model, where otherwise it would keep its prompt and fail. */
  needsModel?: boolean;
  /** The turn is a subagent's, and its parent sent it. */
  isParents?: boolean;
  /** Runs once the gate is passed. If it throws, there is no turn. */
  prepare?(): void;
}

type Work = (scope: TurnScope) => Promise<TurnEnding>;

/** Runs one turn at a time, in the order in which they were asked for. */
export class Turns {
  /** In a script's own process. Other prompts wait for the next host, so that the script need not wait for them. */
  scriptsOnly = false;
  readonly #parts: Parts;
  readonly #onAnswered: () => void;
  readonly #queuedOptions = new Map<string, TurnOptions>();
  /** Each prompt that this host took, so that a resend counts once even after the prompt was dropped or undone. */
  readonly #taken = new Map<string, Promise<void>>();
  readonly #between: { change(): void; mayLapse: boolean }[] = [];
  #active: AbortController | null = null;
  #latest: TurnScope | null = null;
  #stopped = false;
  #pause: { reach(turn: string | null): void; until: AbortSignal } | null = null;

  /** `onAnswered` is called after each turn that the model finished for a person. */
  constructor(parts: Parts, onAnswered: () => void) {
    this.#parts = parts;
    this.#onAnswered = onAnswered;
  }

  get busy(): boolean {
    return this.#active !== null;
  }

  /** On whose word confined jobs reach the network: a script's while it is attached, and else the user's. */
  get authority(): Authority {
    const isScripted = this.#latest?.options.scripted && (this.busy || this.scriptsOnly);
    return { origin: isScripted ? "script" : "prompt", allowance: 0 };
  }

  requireIdle(what: string): void {
    if (this.busy)
      throw new Refusal("conflict", `${what} has to wait for the turn to end. Interrupt it, or try again then.`);
  }

  /** Every turn begins here. */
  start(
    { id, options: wanted, activity = "model", needsModel = false, isParents, prepare }: TurnPlan,
    work: Work,
  ): void {
    const { lineage } = this.#parts;
    this.requireIdle("Another turn");
    if (lineage && wanted.mode) throw notItsOwn("approval mode", lineage.parent);
    // Only its parent can approve a subagent's calls in advance.
    const options = lineage && !isParents ? { ...wanted, autoApprove: false } : wanted;
    passGate(this.#parts, options, needsModel);
    prepare?.();
    const { site, journal, config, models, workspace, modes, changes, hooks, approvals, queue, autosave } = this.#parts;
    const parts = { site, journal, config, models, workspace, modes, changes, hooks, approvals, queue, autosave };
    this.#active = new AbortController();
    const { signal } = this.#active;
    journal.emit({ type: "turn/changed", turn: { id, startedAt: Date.now(), activity, mode: options.mode } });
    const situation = situationIn(workspace.path);
    const beforeStep = (): Promise<void> | null => this.#standStill(id, options, signal);
    this.#latest = { ...parts, lineage, id, options, signal, situation, authority: authorityOf(options), beforeStep };
    void work(this.#latest)
      .finally(() => changes.settle())
      .catch((error) => endInFailure(journal, error, options.scripted))
      .then((ending) => {
        changes.endTurn();
        this.#active = null;
        journal.emit({ type: "turn/ended", id, ending });
        queue.endSteering();
        if (ending.kind === "failed" || (ending.kind === "interrupted" && !signal.aborted)) queue.hold();
        this.#goOnAfterWork();
      });
  }

  /** Does work that is no turn, and beside which none may run. Prompts that come meanwhile are queued. */
  async exclusively<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
    this.requireIdle(what);
    this.#active = new AbortController();
    try {
      return await work();
    } finally {
      this.#active = null;
      this.#goOnAfterWork();
    }
  }

  /** Starts a turn whose prompt is put in the log by `enter`, and resolves once the prompt is there. */
  startWith(plan: TurnPlan, enter: (scope: TurnScope) => Promise<Message>): Promise<void> {
    return new Promise((entered, refused) => {
      this.start(plan, async (scope) => {
        // On a refusal the sender gets the text back, once the turn is over, so that it can try again at once.
        const prompt = await enter(scope).catch((error) => {
          const stop = scope.journal.subscribe(({ type }) => {
            if (type !== "turn/ended") return;
            stop();
            refused(error);
          });
        });
        if (!prompt) return { kind: "interrupted" };
        entered();
        return this.#answer(scope, prompt.content);
      });
    });
  }

  /** Has the model go on from the log as it stands after `prepare`. */
  goOn(plan: TurnPlan): void {
    this.start({ ...plan, needsModel: true }, (scope) => this.#answer(scope, ""));
  }

  /** Resolves once the prompt is on disk, in the log or in the queue. `steer` is the turn that it is meant for. */
  submit(prompt: QueuedPrompt, options: TurnOptions, steer?: string): Promise<void> {
    const taken = this.#taken.get(prompt.id) ?? this.#take(prompt, options, steer);
    this.#taken.set(prompt.id, taken);
    taken.catch(() => this.#taken.delete(prompt.id));
    return taken;
  }

  /** Lets queued prompts run. With `steer`, they go into that turn; with `null` for it, no turn may be running. */
  release(seen: QueuedSeen[], steer?: string | null): void {
    const { journal, queue } = this.#parts;
    const prompts = seen.map((prompt) => queue.find(prompt));
    if (prompts.some(({ editor }) => journal.state.views.some(({ id }) => id === editor))) {
      throw new Refusal("conflict", "That prompt is being edited. Save or cancel the edit first.");
    }
    if (steer !== undefined) requireNoOtherTurn(journal, steer, "The prompt stays in the queue.");
    if (!this.busy) passGate(this.#parts, {}, false);
    queue.change(prompts, { held: false, editor: undefined, steer: steer === undefined ? undefined : true });
    if (!this.busy) queue.endSteering();
    this.next();
  }

  /** What a prompt's sender approved in advance was for the text that they sent. */
  editQueued(seen: QueuedSeen, text: string): void {
    const { queue } = this.#parts;
    if (text.trim() === "") queue.drop(seen);
    else queue.edit(seen, text);
    const options = this.#queuedOptions.get(seen.id);
    if (options) this.#queuedOptions.set(seen.id, { ...options, autoApprove: false });
    this.next();
  }

  /** Starts the first queued prompt that is not held, if nothing runs and no one is editing that prompt. */
  next(): void {
    const { journal, queue } = this.#parts;
    const prompt = queue.prompts.find(({ id, held }) => !held && this.#mayStart(this.#queuedOptions.get(id)));
    if (!prompt || prompt.editor) return;
    try {
      this.start({ id: prompt.id, options: this.#queuedOptions.get(prompt.id) ?? {} }, async (scope) => {
        if (!(await takeFromQueue(scope, prompt))) return { kind: "done" };
        this.#queuedOptions.delete(prompt.id);
        return this.#answer(scope, prompt.text);
      });
    } catch (error) {
      journal.notice("error", `${messageOf(error)}\nThe queue is held.`);
      queue.hold();
    }
  }

  /** The queued prompts that the next host may run by itself. A script's is not one: its limits and its reader stay here. */
  get due(): QueuedPrompt[] {
    const { prompts } = this.#parts.queue;
    return prompts.filter(({ id, held, editor }) => !held && !editor && !this.#queuedOptions.get(id)?.scripted);
  }

  /** Holds the queue as it is now: a prompt that is sent while the turn winds down is meant to run. */
  interrupt(): void {
    if (!this.#active || this.#active.signal.aborted) return;
    this.#active.abort();
    this.#parts.queue.hold();
  }

  /** Makes a change now if nothing runs, and else before the next turn. Returns whether it was now. */
  betweenTurns(change: () => void, { mayLapse = false } = {}): boolean {
    if (this.busy) this.#between.push({ change, mayLapse });
    else change();
    return !this.busy;
  }

  /** Starts no step or turn until the signal aborts. Resolves once none runs, with the turn that stands at a step. */
  pause(until: AbortSignal): Promise<string | null> {
    return new Promise((reach) => {
      this.#pause = { reach, until };
      until.addEventListener("abort", () => {
        this.#pause = null;
        reach(null);
        this.next();
      });
      if (!this.busy) reach(null);
    });
  }

  /** Lets the running turn end, and starts no other. */
  stop(): Promise<void> {
    this.#stopped = true;
    return new Promise((resolve) => this.betweenTurns(resolve));
  }

  async #take(prompt: QueuedPrompt, options: TurnOptions, steer: string | undefined): Promise<void> {
    const { journal, queue } = this.#parts;
    if (queue.prompts.some(({ id }) => id === prompt.id) || isInLog(journal.messages, prompt.id)) return;
    if (steer !== undefined) requireNoOtherTurn(journal, steer, "The prompt was not sent.");
    // Prompts that wait behind one that is being edited keep their place.
    if (!this.#mayStart(options) || queue.prompts.some(({ editor, held }) => editor && !held)) {
      queue.add(steer !== undefined && this.busy ? { ...prompt, steer: true } : prompt);
      this.#queuedOptions.set(prompt.id, options);
      return;
    }
    await this.startWith({ id: prompt.id, options }, async (scope) => {
      const message = await promptMessage(scope, prompt);
      journal.append(message);
      return message;
    });
  }

  #goOnAfterWork(): void {
    for (const { change } of this.#between.splice(0)) reportingErrors(this.#parts.journal, change);
    this.#pause?.reach(null);
    this.next();
  }

  /** A turn with its sender's own options, or with changes that wait for its end, cannot go on elsewhere, so it ends first. */
  #standStill(id: string, options: TurnOptions, signal: AbortSignal): Promise<void> | null {
    if (!this.#pause || Object.values(options).some((value) => value !== undefined)) return null;
    if (this.#between.some(({ mayLapse }) => !mayLapse)) return null;
    this.#pause.reach(id);
    return once(AbortSignal.any([signal, this.#pause.until]), "abort").then(() => {});
  }

  #mayStart(options?: TurnOptions): boolean {
    return !this.busy && !this.#stopped && !this.#pause && (!this.scriptsOnly || options?.scripted === true);
  }

  async #answer(scope: TurnScope, prompt: string): Promise<TurnEnding> {
    const { project, settings } = scope.config.current;
    if (settings.branch && project.worktreeSetup)
      await (await import("./worktree-setup.ts")).setUpWorktree(scope, project.worktreeSetup);
    const body = shellCommandOf(prompt);
    if (body !== null) {
      const call = { form: "text", tool: "shell", argument: "", body } as const;
      scope.authority = { origin: "command", allowance: 0 };
      await runCalls(scope, [{ id: callId(scope.id, 0), call, byUser: true }], () => scope.workspace.toolbox.forUser);
      return { kind: scope.signal.aborted ? "interrupted" : "done" };
    }
    const ending = await runTurn(scope);
    if (ending.kind === "done" && !scope.options.scripted) this.#onAnswered();
    return ending;
  }
}
