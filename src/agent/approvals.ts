import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { ApprovalAnswer } from "../protocol/requests.ts";
import type { Approval, Grant, Permissions } from "../protocol/state.ts";
import type { PreparedCall } from "../tools/tool.ts";
import type { Journal } from "./journal.ts";

/** An answer, once it is known to be usable. An edit comes with the call that it made. */
export type Consent = Exclude<ApprovalAnswer, { kind: "edit" }> | { kind: "edit"; text: string; edited: PreparedCall };

export interface Proposal {
  approval: Approval;
  /** Whether the policy still asks, after a grant was given for another call. */
  stillAsks(): boolean;
  /** Throws if the tool cannot take the text. */
  prepareEdit(text: string): Promise<PreparedCall>;
}

/** The pending approvals and the permissions. Both are state, so any view can answer; the first answer wins. */
export class Approvals {
  /** How often the mode has been set, so that a change that waits can tell that it is out of date. */
  modeChoices = 0;
  readonly #journal: Journal;
  readonly #waiting = new Map<string, Proposal & { settle(consent: Consent | null): void }>();

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  /** Resolves with `null` when the turn is interrupted. */
  ask(proposal: Proposal, signal: AbortSignal): Promise<Consent | null> {
    if (signal.aborted) return Promise.resolve(null);
    const { approval } = proposal;
    return new Promise((resolve) => {
      const interrupted = (): void => settle(null);
      const settle = (consent: Consent | null): void => {
        this.#waiting.delete(approval.id);
        signal.removeEventListener("abort", interrupted);
        this.#journal.emit({ type: "approval/settled", id: approval.id });
        resolve(consent);
      };
      signal.addEventListener("abort", interrupted);
      this.#waiting.set(approval.id, { ...proposal, settle });
      this.#journal.emit({ type: "approval/asked", approval });
    });
  }

  async answer(id: string, answer: ApprovalAnswer): Promise<void> {
    const { approval, prepareEdit, settle } = this.#find(id);
    if (answer.kind === "edit") {
      if (answer.text === approval.editable) return settle({ kind: "yes" });
      const edited = await prepareEdit(answer.text).catch((error) => {
        throw new Refusal("invalid", `Your edit was not run, and the call still waits. ${messageOf(error)}`);
      });
      // Another view may have answered meanwhile.
      return this.#find(id).settle({ ...answer, edited });
    }
    settle(answer);
    if (answer.kind !== "always" || !approval.grant) return;
    this.set({ grants: [...this.#journal.state.permissions.grants, approval.grant] });
    for (const other of [...this.#waiting.values()]) if (!other.stillAsks()) other.settle({ kind: "yes" });
  }

  #find(id: string): Proposal & { settle(consent: Consent | null): void } {
    const found = this.#waiting.get(id);
    if (!found)
      throw new Refusal("missing", "That call no longer waits: it has been answered already, or its turn has ended.");
    return found;
  }

  set(change: Partial<Permissions>): void {
    if (change.mode) this.modeChoices++;
    this.#journal.emit({ type: "permissions/changed", permissions: { ...this.#journal.state.permissions, ...change } });
  }
}

export function describeGrant({ tool, prefix }: Grant): string {
  return prefix === undefined ? tool : `${tool} ${prefix}`;
}
