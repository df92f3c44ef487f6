import { type FailureKind, ModelFailure } from "../models/model.ts";
import type { Message } from "../protocol/message.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { QueuedPrompt, Turn, TurnEnding } from "../protocol/state.ts";
import { isPrompt, promptMessage } from "./prompt-message.ts";
import { isInLog } from "./recovery.ts";
import { runCall } from "./tool-call.ts";
import { runTurn, type TurnScope, takeFromQueue } from "./turn.ts";

/** How a view wants its turn run. It is never saved, so a restored prompt approves nothing by itself. */
export type TurnRequest = TurnOptions & { scripted?: boolean };

type Parts = Omit<TurnScope, "options" | "signal">;
type Work = (scope: TurnScope) => Promise<TurnEnding>;

const FAILURES: Partial<Record<FailureKind, { exitCode: number; errorClass: string }>> = {
  auth: { exitCode: 76, errorClass: "auth_error" },
  notFound: { exitCode: 77, errorClass: "model_unavailable" },
  rateLimit: { exitCode: 75, errorClass: "rate_limit" },
};

/** Runs one turn at a time, in the order in which they were asked for. */
export class Turns {
  /** In a script's own process. Other prompts wait for the next host, so that the script need not wait for them. */
  scriptsOnly = false;
  readonly #parts: Parts;
  readonly #onAnswered: () => void;
  readonly #requests = new Map<string, TurnRequest>();
  readonly #between: (() => void)[] = [];
  #active: AbortController | null = null;
  #stopped = false;

  /** `onAnswered` is called after each turn that the model finished for a person. */
  constructor(parts: Parts, onAnswered: () => void) {
    this.#parts = parts;
    this.#onAnswered = onAnswered;
  }

  get busy(): boolean {
    return this.#active !== null;
  }

  requireIdle(what: string): void {
    if (this.busy)
      throw new Refusal("conflict", `${what} has to wait for the turn to end. Interrupt it, or try again then.`);
  }

  /** Resolves once the prompt is on disk, in the log or in the queue. One that is there already counts once. */
  async submit(prompt: QueuedPrompt, request: TurnRequest): Promise<void> {
    const { journal, equipment, queue } = this.#parts;
    if (queue.prompts.some(({ id }) => id === prompt.id) || isInLog(journal.messages, prompt.id)) return;
    if (!this.#mayStart(request)) {
      queue.add(prompt);
      this.#requests.set(prompt.id, request);
      return;
    }
    return new Promise((accepted, refused) => {
      this.start(prompt.id, request, async (scope) => {
        try {
          journal.append(await promptMessage(prompt, equipment, journal));
        } catch (error) {
          // The sender is told, and gets the text back.
          refused(error);
          return { kind: "interrupted" };
        }
        accepted();
        return this.#answer(scope, request, prompt.text);
      });
    });
  }

  /** Has the model go on from the log as it stands. */
  goOn(id: string, request: TurnRequest): void {
    this.start(id, request, (scope) => this.#answer(scope, request, ""));
  }

  start(id: string, request: TurnRequest, work: Work, activity: Turn["activity"] = "model"): void {
    this.requireIdle("Another turn");
    const { journal, queue } = this.#parts;
    this.#active = new AbortController();
    const { signal } = this.#active;
    journal.emit({ type: "turn/changed", turn: { id, startedAt: Date.now(), activity } });
    void work({ ...this.#parts, options: { ...request }, signal })
      .catch((error) => this.#failed(error, request))
      .then((ending) => {
        this.#active = null;
        journal.emit({ type: "turn/ended", id, ending });
        if (ending.kind === "failed" || (ending.kind === "interrupted" && !signal.aborted)) queue.hold(true);
        for (const change of this.#between.splice(0)) this.#guarded(change);
        this.next();
      });
  }

  /** Starts the first queued prompt that is not held, if nothing runs. */
  next(): void {
    const prompt = this.#parts.queue.prompts.find(({ id, held }) => !held && this.#mayStart(this.#requests.get(id)));
    if (!prompt) return;
    const request = this.#requests.get(prompt.id) ?? {};
    this.start(prompt.id, request, async (scope) => {
      if (!(await takeFromQueue(scope, prompt))) return { kind: "done" };
      this.#requests.delete(prompt.id);
      return this.#answer(scope, request, prompt.text);
    });
  }

  /** Holds the queue as it is now: a prompt that is sent while the turn winds down is meant to run. */
  interrupt(): void {
    if (!this.#active || this.#active.signal.aborted) return;
    this.#active.abort();
    this.#parts.queue.hold(true);
  }

  /** Makes a change now if nothing runs, and else before the next turn. Returns whether it was now. */
  betweenTurns(change: () => void): boolean {
    if (this.busy) this.#between.push(change);
    else change();
    return !this.busy;
  }

  /** Lets the running turn end, and starts no other. */
  stop(): Promise<void> {
    this.#stopped = true;
    return new Promise((resolve) => this.betweenTurns(resolve));
  }

  #mayStart(request?: TurnRequest): boolean {
    return !this.busy && !this.#stopped && (!this.scriptsOnly || request?.scripted === true);
  }

  async #answer(scope: TurnScope, request: TurnRequest, text: string): Promise<TurnEnding> {
    const { equipment } = this.#parts;
    equipment.pin();
    const body = shellCommandOf(text);
    if (body !== null) {
      await runCall(scope, { form: "text", tool: "shell", argument: "", body }, equipment.toolbox.builtin, true);
      return { kind: scope.signal.aborted ? "interrupted" : "done" };
    }
    const ending = await runTurn(scope);
    if (ending.kind === "done" && !request.scripted) this.#onAnswered();
    return ending;
  }

  #failed(error: unknown, { scripted }: TurnRequest): TurnEnding {
    const { journal } = this.#parts;
    const message = messageOf(error);
    const known = error instanceof ModelFailure ? FAILURES[error.kind] : undefined;
    const exitCode = known?.exitCode ?? (isRefusal(error, "invalid") ? 2 : 1);
    if (!(error instanceof ModelFailure) && !isRefusal(error)) console.error(error);
    if (scripted && known) {
      // gptme leaves this line for the script that reads the log.
      const metadata = { error: true, error_class: known.errorClass, exit_code: exitCode };
      this.#guarded(() => journal.record({ role: "system", content: `error: ${known.errorClass}`, metadata }));
    }
    journal.notice("error", `${message}${retryHint(journal.latest)}`);
    return { kind: "failed", message, exitCode };
  }

  #guarded(change: () => void): void {
    try {
      change();
    } catch (error) {
      this.#parts.journal.notice("error", messageOf(error));
    }
  }
}

/** None after a whole reply, where /retry would do the turn again, or after a `!command`, which it does not run. */
function retryHint(last: Message | undefined): string {
  if (!last || last.metadata?.segue?.result?.byUser) return "";
  if (last.role === "user") return isPrompt(last) ? "\nYour prompt is kept; /retry sends it again." : "";
  return last.role === "assistant" && !last.metadata?.segue?.cut ? "" : "\n/retry goes on from here.";
}
