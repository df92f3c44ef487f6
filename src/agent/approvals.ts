import { Refusal } from "../protocol/refusal.ts";
import type { ApprovalAnswer } from "../protocol/requests.ts";
import type { Approval, Grant, Permissions } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";

/** The pending approval and the permissions. Both are state, so any view can answer; the first answer wins. */
export class Approvals {
  /** How often the mode has been set, so that a change that waits can tell that it is out of date. */
  modeChoices = 0;
  readonly #journal: Journal;
  #settle: ((answer: ApprovalAnswer | null) => void) | null = null;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /** Resolves with `null` when the turn is interrupted. */
  ask(approval: Approval, signal: AbortSignal): Promise<ApprovalAnswer | null> {
    if (signal.aborted) return Promise.resolve(null);
    return new Promise((resolve) => {
      const interrupted = (): void => this.#settle?.(null);
      signal.addEventListener("abort", interrupted);
      this.#settle = (answer) => {
        this.#settle = null;
        signal.removeEventListener("abort", interrupted);
        this.#journal.emit({ type: "approval/changed", approval: null });
        resolve(answer);
      };
      this.#journal.emit({ type: "approval/changed", approval });
    });
  }

  answer(id: string, answer: ApprovalAnswer): void {
    const { approval, permissions } = this.#journal.state;
    if (approval?.id !== id) throw new Refusal("missing", "That approval has been answered already.");
    if (answer.kind === "always" && approval.grant) this.set({ grants: [...permissions.grants, approval.grant] });
    this.#settle?.(answer);
  }

  set(change: Partial<Permissions>): void {
    if (change.mode) this.modeChoices++;
    this.#journal.emit({ type: "permissions/changed", permissions: { ...this.#journal.state.permissions, ...change } });
  }
}

export function describeGrant({ tool, prefix }: Grant): string {
  return prefix === undefined ? tool : `${tool} ${prefix}`;
}
