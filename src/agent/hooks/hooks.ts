import type { HookParts, HookRunner } from "./runner.ts";
import type { TurnHooks } from "./turn-hooks.ts";

/** A conversation's hooks. All that runs them loads with the first turn that has any. */
export class Hooks {
  readonly #parts: HookParts;
  #runner: HookRunner | undefined;

  constructor(parts: HookParts) {
    this.#parts = parts;
  }

  /** Starts the session, if this is the host's first turn, and gives the turn its hooks. */
  async beginTurn(signal: AbortSignal): Promise<TurnHooks | undefined> {
    const { project } = this.#parts.config.current;
    const { hooks } = this.#parts.lineage?.rights ?? this.#parts.config.current;
    if (hooks.length + project.skippedHooks.length === 0) return undefined;
    const [{ HookRunner }, { TurnHooks }] = await Promise.all([import("./runner.ts"), import("./turn-hooks.ts")]);
    this.#runner ??= new HookRunner(this.#parts);
    await this.#runner.beginTurn(signal);
    return new TurnHooks(this.#parts, this.#runner, signal);
  }

  async endSession(): Promise<void> {
    await this.#runner?.endSession();
  }
}
