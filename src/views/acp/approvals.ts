import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { PermissionOption } from "@agentclientprotocol/sdk";
import type { Link } from "../../protocol/link.ts";
import { grantSubject } from "../../protocol/permissions.ts";
import { isRefusal, messageOf } from "../../protocol/refusal.ts";
import type { ApprovalAnswer } from "../../protocol/requests.ts";
import type { Approval } from "../../protocol/state.ts";
import { exact } from "../../protocol/visible.ts";
import type { Asker } from "./asker.ts";
import { approvalFields, type Calls } from "./calls.ts";
import type { Thread } from "./thread.ts";

/** An editor that stops a turn dismisses its requests first, and the stop follows within this time. */
const STOP_FOLLOWS_MS = 1000;

/** `answer` gives `null` if the user backs out of a form. */
type Choice = PermissionOption & { answer(): ApprovalAnswer | Promise<ApprovalAnswer | null> };

/** Keeps one request for permission open for each approval that waits, and withdraws it when that is settled. */
export class Approvals {
  readonly #link: Link;
  readonly #thread: Thread;
  readonly #calls: Calls;
  readonly #asker: Asker;
  readonly #asked = new Map<Approval, AbortController>();

  constructor(link: Link, thread: Thread, calls: Calls, asker: Asker) {
    this.#link = link;
    this.#thread = thread;
    this.#calls = calls;
    this.#asker = asker;
  }

  show(waiting: readonly Approval[]): void {
    for (const [approval, withdraw] of this.#asked) {
      if (waiting.some((other) => isDeepStrictEqual(other, approval))) continue;
      withdraw.abort();
      this.#asked.delete(approval);
    }
    for (const approval of waiting) {
      if ([...this.#asked.keys()].some(({ id }) => id === approval.id)) continue;
      const withdraw = new AbortController();
      this.#asked.set(approval, withdraw);
      void this.#ask(approval, withdraw.signal);
    }
  }

  async #ask(approval: Approval, withdrawn: AbortSignal): Promise<void> {
    const { id } = approval;
    const fields = approvalFields(approval, this.#link.state.settings.workspace);
    const choices = this.#choices(approval, withdrawn);
    const options = choices.map(({ optionId, name, kind }) => ({ optionId, name, kind }));
    while (!withdrawn.aborted) {
      const chosen = await this.#asker.permission(this.#calls.isOpen(id) ? id : null, fields, options, withdrawn);
      if (chosen === null) break;
      const answer = await choices.find(({ optionId }) => optionId === chosen)?.answer();
      if (!answer) continue;
      try {
        await this.#link.request("approval/answer", { id, answer });
        return;
      } catch (error) {
        // Another view was first.
        if (isRefusal(error, "missing")) return;
        this.#thread.note(messageOf(error));
        // An editor that answers by itself would give the same answer for ever.
        if (answer.kind !== "edit") break;
      }
    }
    await sleep(STOP_FOLLOWS_MS, undefined, { ref: false });
    if (!withdrawn.aborted)
      this.#thread.note(`This still waits: ${fields.title}\nAnswer it in another view, or stop the turn.`);
  }

  /** The plain choice of each kind comes first, for editors that offer only one of each. */
  #choices({ grant, offersSandbox, ofSandbox, editable }: Approval, withdrawn: AbortSignal): Choice[] {
    const asker = this.#asker;
    const choices: Choice[] = [];
    const add = (optionId: string, name: string, kind: Choice["kind"], answer: Choice["answer"]): void =>
      void choices.push({ optionId, name, kind, answer });
    add("yes", "Approve", "allow_once", () => ({ kind: "yes" }));
    if (grant) {
      add("always", `Always allow ${exact(grantSubject(grant))}`, "allow_always", () => ({ kind: "always" }));
      add("project", "Always in this project", "allow_always", () => ({ kind: "always", forProject: true }));
    }
    if (offersSandbox) add("sandbox", "Use the sandbox from now on", "allow_always", () => ({ kind: "sandbox" }));
    // A form's field holds one line.
    if (asker.hasForms && !ofSandbox && !editable.includes("\n")) {
      add("edit", "Edit", "allow_once", async () => {
        const text = await asker.ask({ kind: "text", text: "Run this instead", initial: editable }, withdrawn);
        return text === null ? null : { kind: "edit", text };
      });
    }
    add("no", "Decline", "reject_once", () => ({ kind: "no" }));
    if (asker.hasForms) {
      add("reason", "Say why not", "reject_once", async () => {
        const reason = await asker.ask({ kind: "text", text: "Why not? The model is told." }, withdrawn);
        return reason === null ? null : { kind: "no", reason };
      });
    }
    return choices;
  }
}
