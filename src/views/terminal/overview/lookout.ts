import type { Hosts } from "../../../client/hosts.ts";
import { ancestorsOf, type Nested } from "../../../protocol/families.ts";
import { afterReport, countedOnce, type Known, type Mark, marksIn } from "../../../protocol/marks.ts";
import { type LiveConversation, OVERVIEW_PATIENCE_MS, overviewOf } from "../../../protocol/overview.ts";
import type { HostStatus } from "../../../protocol/requests.ts";

/** Follows the live conversations, and knows which of them want the user. */
export class Lookout {
  /** Resolves at the first report. */
  readonly ready: Promise<void>;
  readonly #hosts: Hosts;
  readonly #onChange: () => void;
  /** `null` until the first report. */
  #statuses: Map<string, HostStatus> | null = null;
  #known = new Map<string, Known>();
  #marks = new Map<string, Mark>();
  #silent = new Set<string>();

  constructor(hosts: Hosts, onChange: () => void, signal: AbortSignal) {
    this.#hosts = hosts;
    this.#onChange = onChange;
    this.ready = new Promise((resolve) => {
      hosts.watch((statuses) => {
        this.#take(statuses);
        resolve();
      }, signal);
    });
  }

  get live(): Nested<LiveConversation>[] {
    const answering = [...(this.#statuses ?? [])].filter(([id]) => !this.#silent.has(id));
    const hosts = [...answering, ...[...this.#silent].map((id) => [id, null] as const)];
    return overviewOf(
      hosts.map(([conversation, status]) => ({ conversation, status })),
      this.#marks,
    );
  }

  /** The conversations that wait, but for `here` and for the questions that `here` shows. */
  waiting(here: string): string[] {
    const parentOf = (id: string): string | undefined => this.#statuses?.get(id)?.parent;
    const asksHere = this.#marks.get(here) === "approval";
    return countedOnce(this.#marks, parentOf).filter(
      (id) => id !== here && !(asksHere && ancestorsOf(id, parentOf).includes(here)),
    );
  }

  /** A watch says nothing of a frozen host. Only asking does. */
  async findSilent(): Promise<void> {
    const listed = await this.#hosts.list({ patienceMs: OVERVIEW_PATIENCE_MS });
    this.#silent = new Set(listed.flatMap(({ conversation, status }) => (status ? [] : [conversation])));
    this.#onChange();
  }

  #take(statuses: HostStatus[]): void {
    const before = this.#statuses;
    const now = new Map(statuses.map((status) => [status.conversation, status]));
    const after = ({ conversation, activity, ended, views, parent }: HostStatus): [string, Known] => {
      // The turns that had ended before the first report are no news.
      const known = this.#known.get(conversation) ?? { activity: "idle", ended: before ? undefined : ended?.id };
      const isHeard = views.some(({ parked }) => !parked) || (parent !== undefined && now.has(parent));
      return [conversation, afterReport(known, { activity, ended, unfinished: false }, isHeard)];
    };
    this.#known = new Map(statuses.map(after));
    this.#marks = marksIn(this.#known);
    for (const id of this.#silent)
      if (JSON.stringify(now.get(id)) !== JSON.stringify(before?.get(id))) this.#silent.delete(id);
    this.#statuses = now;
    this.#onChange();
  }
}
