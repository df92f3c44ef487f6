import type { FollowingHosts } from "../../client/machines.ts";
import type { Site } from "../../config/site.ts";
import { openingCommand } from "../../protocol/command-lines.ts";
import { fenced } from "../../protocol/fence.ts";
import type { Link } from "../../protocol/link.ts";
import type { MoveOrder } from "../../protocol/moves.ts";
import { type Outcome, type Output, outputText } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { visible } from "../../protocol/visible.ts";
import { asMarkdown, type Thread } from "./thread.ts";

export interface SessionParts {
  site: Site;
  hosts: FollowingHosts;
  link: Link;
  thread: Thread;
}

/** Shows what a command returned, and does what is left to the view, or says why an editor cannot. */
export class Outcomes {
  readonly #parts: SessionParts;
  #handover: AbortController | undefined;
  #isMoving = false;

  constructor(parts: SessionParts) {
    this.#parts = parts;
  }

  async take({ output = [], action }: Outcome): Promise<void> {
    const { link, thread } = this.#parts;
    for (const item of output) thread.print(markdownOf(item));
    switch (action?.type) {
      case undefined:
      case "pick":
        return;
      case "switch":
        return this.#toWeb();
      case "restart":
        await link.startNextHost();
        return thread.note("The host has restarted.");
      case "move":
        return this.#move(action.order);
      case "open": {
        const ways = link.machine ? "with" : "from the editor's history, or with";
        thread.note(`This thread stays with ${link.state.id}. Open ${action.conversation} ${ways}:`);
        return thread.print(fenced("", openingCommand(action.conversation, "cli", link.machine?.name)));
      }
      case "leave":
        return thread.note("Close this thread to leave it.");
      case "clear":
        return thread.note("Only the editor can clear its thread.");
      default: {
        const opening = openingCommand(link.state.id, "tui", link.machine?.name);
        throw new Refusal("invalid", `An editor cannot show that. Use /restart web, or "${opening}" in a terminal.`);
      }
    }
  }

  callOffMove(): void {
    if (this.#isMoving) this.#parts.link.submit("/move cancel").catch(() => {});
  }

  /** Resolves once the thread has followed, so that the next prompt goes to the new host. */
  async #move(order: MoveOrder): Promise<void> {
    const { hosts, link } = this.#parts;
    const { epoch, id } = link.state;
    this.#isMoving = true;
    try {
      const { Mover } = await import("../../client/mover.ts");
      if (!(await (await Mover.open(hosts, id, order)).run())) return;
    } finally {
      this.#isMoving = false;
    }
    await link.until(() => link.state.epoch !== epoch || !["live", "reconnecting"].includes(link.status.kind));
  }

  /** The editor stays usable, so it does not wait for the browser. The server is looked after from then on. */
  async #toWeb(): Promise<void> {
    const { thread } = this.#parts;
    const { handToWeb } = await import("../../handover/web/hand-over.ts");
    this.#handover?.abort();
    this.#handover = new AbortController();
    const { signal } = this.#handover;
    await new Promise<unknown>((resolve, reject) => {
      const say = (line: string): void => thread.note(line);
      handToWeb({ ...this.#parts, say, signal, onOffered: () => resolve(null) }).then(resolve, reject);
    });
  }
}

function markdownOf(output: Output): string {
  const text = outputText(output);
  return output.kind === "text" ? asMarkdown(text) : fenced(output.kind === "changes" ? "diff" : "", visible(text));
}
