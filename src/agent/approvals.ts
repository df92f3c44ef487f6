import { isConfined } from "../protocol/permissions.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { ApprovalAnswer } from "../protocol/requests.ts";
import type { Approval } from "../protocol/state.ts";
import type { PreparedCall } from "../tools/tool.ts";
import type { Basics } from "./basics.ts";
import { addGrant } from "./grants.ts";
import type { Journal } from "./journal.ts";
import type { Modes } from "./modes.ts";

/** An answer, once it is known to be usable. An edit comes with the call that it made. `again` says that the mode has changed. */
export type Consent =
  | Exclude<ApprovalAnswer, { kind: "edit" | "sandbox" }>
  | { kind: "edit"; text: string; edited: PreparedCall }
  | { kind: "again" };

type Holder = Basics & { readonly modes: Modes };

export interface Proposal {
  approval: Approval;
  /** Whether the policy still asks, after a grant was given for another call. */
  stillAsks(): boolean;
  /** Throws if the tool cannot take the text. */
  prepareEdit?(text: string): Promise<PreparedCall>;
}

/** The pending approvals. They are state, so any view can answer; the first answer wins. */
export class Approvals {
  readonly #parts: Holder;
  readonly #journal: Journal;
  readonly #waiting = new Map<string, Proposal & { settle(consent: Consent | null): void }>();
  readonly #relayed = new Map<string, (answer: ApprovalAnswer) => Promise<unknown>>();

  constructor(parts: Holder) {
    this.#parts = parts;
    this.#journal = parts.journal;
    let confinement: string | undefined;
    parts.journal.subscribe((event) => {
      if (event.type !== "permissions/changed") return;
      const [before, { mode }] = [confinement, event.permissions];
      confinement = isConfined(mode) ? mode : undefined;
      // A call that was prepared for one confinement must not run under another.
      if (confinement !== before) queueMicrotask(() => this.#askAgain());
    });
  }

  /** Resolves with `null` when the turn is interrupted. */
  ask(proposal: Proposal, signal: AbortSignal): Promise<Consent | null> {
    if (signal.aborted) return Promise.resolve(null);
    // A subagent's grant is its parent's, so there is none to give while the parent is away.
    const approval = this.#parts.lineage?.isLed === false ? { ...proposal.approval, grant: null } : proposal.approval;
    return new Promise((resolve) => {
      const interrupted = (): void => settle(null);
      const settle = (consent: Consent | null): void => {
        this.#waiting.delete(approval.id);
        signal.removeEventListener("abort", interrupted);
        this.#journal.emit({ type: "approval/settled", id: approval.id });
        resolve(consent);
      };
      signal.addEventListener("abort", interrupted);
      this.#waiting.set(approval.id, { ...proposal, approval, settle });
      this.#journal.emit({ type: "approval/asked", approval });
    });
  }

  async answer(id: string, answer: ApprovalAnswer): Promise<void> {
    const forward = this.#relayed.get(id);
    if (forward) return void (await forward(answer));
    const { approval, prepareEdit, settle } = this.#find(id);
    if (answer.kind === "sandbox" && !approval.offersSandbox)
      throw new Refusal("invalid", "That approval does not offer the sandbox.");
    if (approval.offersSandbox) this.#parts.modes.offerAnswered(answer.kind === "sandbox");
    if (answer.kind === "sandbox") return settle({ kind: "again" });
    if (answer.kind === "edit") {
      if (answer.text === approval.editable) return settle({ kind: "yes" });
      if (!prepareEdit) throw new Refusal("invalid", "That approval has nothing to edit.");
      const edited = await prepareEdit(answer.text).catch((error) => {
        throw new Refusal("invalid", `Your edit was not run, and the call still waits. ${messageOf(error)}`);
      });
      // Another view may have answered meanwhile.
      return this.#find(id).settle({ ...answer, edited });
    }
    const grant = answer.kind === "always" && approval.grant;
    const added = grant && addGrant(this.#parts, grant, answer.forProject);
    settle(answer);
    if (grant) this.settleGranted();
    await added;
  }

  /** Lets the calls run that a new grant covers. */
  settleGranted(): void {
    for (const other of [...this.#waiting.values()]) if (!other.stillAsks()) other.settle({ kind: "always" });
  }

  /** Shows a subagent's approval here too. Its host takes the answer. Returns the way to withdraw it. */
  relay(approval: Approval, forward: (answer: ApprovalAnswer) => Promise<unknown>): () => void {
    this.#relayed.set(approval.id, forward);
    this.#journal.emit({ type: "approval/asked", approval });
    return () => {
      if (this.#relayed.delete(approval.id)) this.#journal.emit({ type: "approval/settled", id: approval.id });
    };
  }

  #askAgain(): void {
    for (const { approval, settle } of [...this.#waiting.values()]) if (!approval.ofSandbox) settle({ kind: "again" });
  }

  #find(id: string): Proposal & { settle(consent: Consent | null): void } {
    const found = this.#waiting.get(id);
    if (!found)
      throw new Refusal("missing", "That call no longer waits: it has been answered already, or its turn has ended.");
    return found;
  }
}
