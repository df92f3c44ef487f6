import type { Hook, HookEvent } from "../../config/hooks.ts";
import { splitMessage } from "../../protocol/calls/split.ts";
import { fenced } from "../../protocol/fence.ts";
import type { Message } from "../../protocol/message.ts";
import { modeOf } from "../../protocol/state.ts";
import { fingerprintOfFile } from "../../tools/files/fingerprint.ts";
import { oneLine } from "../../tools/text.ts";
import type { CallResult } from "../calls/result.ts";
import { type HookParts, type HookRunner, isNamed, titleOf } from "./runner.ts";

/** A call as a hook sees it. `file` is the one that a file tool writes. */
export interface HookedCall {
  tool: string;
  input: unknown;
  file?: string;
}

const MOST_HOLDS = 5;

/** What hooks make of one turn's calls, and of its end. */
export class TurnHooks {
  readonly #parts: HookParts;
  readonly #runner: HookRunner;
  readonly #signal: AbortSignal;
  readonly #used = new Set<string>();
  #holds = 0;

  constructor(parts: HookParts, runner: HookRunner, signal: AbortSignal) {
    this.#parts = parts;
    this.#runner = runner;
    this.#signal = signal;
  }

  watches(tool: string): boolean {
    return this.#matching("before_tool", [tool]).length + this.#matching("after_tool", [tool]).length > 0;
  }

  /** The call's result, if a hook blocks it. */
  async beforeTool(call: HookedCall): Promise<CallResult | null> {
    for (const hook of this.#matching("before_tool", [call.tool])) {
      const reason = await this.#runner.run(hook, { ...call }, this.#signal);
      if (reason !== null)
        return {
          content: `Error: ${objection(hook, "blocked this call", reason)}`,
          status: "failed",
        };
    }
    return null;
  }

  /** The result with what the hooks add to it. */
  async afterTool(call: HookedCall, result: CallResult): Promise<CallResult> {
    this.#used.add(call.tool);
    const hooks = this.#matching("after_tool", [call.tool]);
    if (hooks.length === 0 || result.status === "interrupted") return result;
    const { status, content, exitCode, touched = [] } = result;
    const known = touched.filter(({ place, hash }) => hash && hash === fingerprintOfFile(place));
    const notes: string[] = [];
    for (const hook of hooks) {
      const facts = { ...call, result: { status, content, exit_code: exitCode } };
      const reason = await this.#runner.run(hook, facts, this.#signal);
      if (reason === null) continue;
      notes.push(objection(hook, "found fault after this call had run", reason));
      // An edit's row shows its diff, and not its result.
      if (result.change)
        this.#parts.journal.notice("info", objection(hook, `found fault with ${result.change.path}`, oneLine(reason)));
    }
    // A formatter's change is part of the call, so it does not keep the model from saving that file again.
    const touchedNow = touched.map((touch) => {
      const hash = known.includes(touch) ? fingerprintOfFile(touch.place) : undefined;
      if (!hash || hash === touch.hash) return touch;
      notes.push(`A hook then changed ${touch.place}. Read it before you patch it.`);
      return { ...touch, hash };
    });
    if (notes.length === 0) return result;
    const whole = [content, ...notes].join("\n\n");
    const shown = result.shown ?? [[0, content.length]];
    return { ...result, content: whole, shown: [...shown, [content.length + 2, whole.length]], touched: touchedNow };
  }

  /** Whether the turn goes on after this reply. If so, the model has been told why. */
  async holdsOpen(reply: Message | null, scripted = false): Promise<boolean> {
    const { journal } = this.#parts;
    // A plan can mend nothing.
    if (modeOf(journal.state) === "plan") return false;
    const segments = reply ? splitMessage(reply, journal.state.settings) : [];
    const text = segments.flatMap((segment) => (segment.kind === "text" ? segment.text : [])).join("\n\n");
    const objections: { hook: Hook; reason: string }[] = [];
    for (const hook of this.#matching("turn_end", [...this.#used])) {
      const reason = await this.#runner.run(hook, { reply: text, holds: this.#holds }, this.#signal);
      if (reason !== null) objections.push({ hook, reason });
    }
    if (objections.length === 0 || this.#signal.aborted) return false;
    if (this.#holds === MOST_HOLDS) {
      const limit = `still objects, but a turn is held open at most ${MOST_HOLDS} times. The work may be unfinished.`;
      for (const { hook } of objections) journal.notice("warning", `${titleOf(hook)} ${limit}`);
      return false;
    }
    const holds = `holds the turn open, ${++this.#holds} of at most ${MOST_HOLDS} times`;
    const reasons = objections.map(({ hook, reason }) => objection(hook, holds, reason && fenced("stderr", reason)));
    journal.record({
      role: "system",
      content: [...reasons, "Put that right, or say what is in the way."].join("\n\n"),
    });
    // A script prints no system message.
    if (scripted) for (const { hook } of objections) journal.notice("info", `${titleOf(hook)} ${holds}.`);
    return true;
  }

  #matching(event: HookEvent, called: string[]): Hook[] {
    const isCalled = (pattern: string): boolean => called.some((tool) => isNamed(tool, pattern));
    return this.#runner.hooksFor(event).filter(({ tools }) => tools?.some(isCalled) ?? true);
  }
}

/** For the model, which is not shown a command from the user's config, since that may hold a key. */
function objection({ owner, command }: Hook, what: string, reason: string): string {
  const heading = `A hook ${what}${owner === "project" ? ` (\`${oneLine(command)}\`)` : ""}`;
  return reason === "" ? `${heading}, and gave no reason.` : `${heading}:\n${reason}`;
}
