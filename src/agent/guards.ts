import { isDeepStrictEqual } from "node:util";
import { dollars } from "../protocol/amounts.ts";
import type { ToolCall } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { spentIn } from "../protocol/spent.ts";
import type { CallResult } from "./calls/result.ts";
import type { TurnScope } from "./scope.ts";

/** The longest cycle that is seen as one. */
const REMEMBERED_STEPS = 8;
const REPEATS = { told: 3, stopped: 6 };
/** A step that waits this long on a running job is patience, and counts for little. */
const WAITING = { ms: 10_000, weight: 0.1 };
/** Each long output is saved under a new name. */
const SAVED_OUTPUT = /tool-outputs\/[\w.-]+/g;

/** Notices a turn that makes the same calls for the same results, alone or in a cycle. */
export class LoopGuard {
  readonly #scope: TurnScope;
  #steps: unknown[] = [];
  #repeats = 0;
  #hasTold = false;

  constructor(scope: TurnScope) {
    this.#scope = scope;
  }

  /** The user has said something new. */
  reset(): void {
    this.#steps = [];
    this.#repeats = 0;
    this.#hasTold = false;
  }

  /** Tells the model once, and then ends the turn by throwing. */
  check(calls: ToolCall[], results: CallResult[]): void {
    const { journal } = this.#scope;
    const made = calls.map((call) =>
      call.form === "native" ? [call.tool, call.input] : [call.tool, call.argument, call.body],
    );
    // Each new subagent has a new name.
    const got = results.map(({ content, diff, subagent }) => [
      content.replace(SAVED_OUTPUT, "").replace(subagent?.id ?? "", ""),
      diff,
    ]);
    const step = [made, got];
    const isRepeat = this.#steps.some((earlier) => isDeepStrictEqual(earlier, step));
    const waited = journal.state.jobs > 0 && results.some(({ ms = 0 }) => ms >= WAITING.ms);
    this.#repeats = isRepeat ? this.#repeats + (waited ? WAITING.weight : 1) : 0;
    this.#steps = [...this.#steps.slice(1 - REMEMBERED_STEPS), step];
    if (this.#repeats === 0) this.#hasTold = false;
    if (this.#repeats >= REPEATS.stopped)
      throw new Refusal(
        "conflict",
        "The turn was stopped, because it kept repeating the same calls with the same results.",
      );
    if (this.#repeats < REPEATS.told || this.#hasTold) return;
    this.#hasTold = true;
    const content =
      "You are repeating the same calls and getting the same results. Try another way, or stop and say what is in the " +
      "way. If this goes on, the turn will be stopped.";
    journal.record({ role: "system", content, hide: true });
    journal.notice("warning", "The model is repeating itself, and has been told so.");
  }
}

/** Holds a turn to what it may cost. */
export class Budget {
  readonly #scope: TurnScope;
  #counted: number;
  #spent = 0;
  #hasWarned = false;

  constructor(scope: TurnScope) {
    this.#scope = scope;
    this.#counted = scope.journal.messages.length;
  }

  get limit(): number | undefined {
    const { options, journal, config } = this.#scope;
    return options.maxCost ?? journal.state.permissions.maxCost ?? config.current.user.segue.maxCost;
  }

  /** Counts the replies, summaries and subagents that have come since the last call. */
  count(): void {
    const { journal, models, options } = this.#scope;
    const added = journal.messages.slice(this.#counted);
    this.#counted = journal.messages.length;
    this.#spent += spentIn(added).cost ?? 0;
    const unpriced = added.find(({ role, metadata }) => {
      const { status, subagent } = metadata?.segue?.result ?? {};
      if (subagent) return status === "ok" && subagent.spent.cost === null;
      return role === "assistant" && metadata?.cost === undefined && !metadata?.segue?.cut;
    });
    if (this.limit === undefined || !unpriced || this.#hasWarned) return;
    this.#hasWarned = true;
    const model = unpriced.metadata?.model ?? unpriced.metadata?.segue?.result?.subagent?.id ?? "this model";
    // A script has not seen what earlier turns were told.
    if (models.toldUnpriced.has(model) && !options.scripted) return;
    if (!options.scripted) models.toldUnpriced.add(model);
    journal.notice(
      "warning",
      `No price is known for ${model}'s replies, so the budget of ${dollars(this.limit)} cannot stop its turns.`,
    );
  }

  /** Ends the turn, by throwing, if the model may not be asked again. */
  require(): void {
    const { limit } = this;
    const { journal, lineage } = this.#scope;
    this.count();
    if (lineage?.isLed && lineage.rights?.overBudget) throw new Refusal("tooLarge", lineage.rights.overBudget);
    const spent = this.#spent + (spentIn([], journal.state.running).cost ?? 0);
    if (limit === undefined || spent < limit) return;
    throw new Refusal(
      "tooLarge",
      `The turn was stopped at its budget of ${dollars(limit)}, having cost ${dollars(spent)}.`,
    );
  }
}
