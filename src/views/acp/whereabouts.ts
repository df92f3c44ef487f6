import { newId } from "../../protocol/id.ts";
import type { Link } from "../../protocol/link.ts";
import { exact } from "../../protocol/visible.ts";
import type { Calls } from "./calls.ts";
import type { Thread } from "./thread.ts";

/** Tells the thread which machine has the conversation, how a move is going, and when the way there is lost. */
export class Whereabouts {
  readonly #link: Link;
  readonly #thread: Thread;
  readonly #calls: Calls;
  readonly #standIns: Set<string>;
  readonly #lendsServers: boolean;
  #machine: string | undefined;
  #isLost = false;
  /** Only a call can be rewritten in a thread, so one stands in for the progress. */
  #progress: { id: string; epoch: string } | null = null;

  constructor(link: Link, thread: Thread, calls: Calls, standIns: Set<string>, lendsServers: boolean) {
    this.#link = link;
    this.#thread = thread;
    this.#calls = calls;
    this.#standIns = standIns;
    this.#lendsServers = lendsServers;
  }

  show(): void {
    const { machine, state, status, silent } = this.#link;
    this.#showProgress();
    if (machine?.name !== this.#machine) {
      const place = `This conversation is on ${machine?.name ?? "this machine"}, in ${state.settings.workspace}.`;
      const servers = this.#lendsServers ? " The editor's MCP servers do not reach it." : "";
      this.#thread.note(machine ? `${place} Its edits are made there, not to the editor's files.${servers}` : place);
      this.#machine = machine?.name;
    }
    const isLost = machine !== null && (silent || (status.kind === "reconnecting" && !status.planned));
    if (isLost === this.#isLost) return;
    this.#isLost = isLost;
    if (isLost) this.#thread.notice("warning", `The connection to ${machine?.name} was lost. Reconnecting…`);
    else if (status.kind === "live") this.#thread.notice("info", "Reconnected.");
  }

  #showProgress(): void {
    const { state, status, machine } = this.#link;
    if (state.moving && status.kind !== "resting") {
      this.#progress ??= { id: newId(), epoch: state.epoch };
      this.#standIns.add(this.#progress.id);
      this.#calls.show(this.#progress.id, { title: exact(state.moving), kind: "move", status: "in_progress" });
    } else if (this.#progress) {
      const { id, epoch } = this.#progress;
      const hasMoved = epoch !== state.epoch && machine?.name !== this.#machine;
      const title = hasMoved ? `Moved to ${machine?.name ?? "this machine"}` : "Preparing the move";
      this.#calls.show(id, { title, status: "completed" });
      this.#standIns.delete(id);
      this.#progress = null;
    }
  }
}
