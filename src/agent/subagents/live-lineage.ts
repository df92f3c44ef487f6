import { isDeepStrictEqual } from "node:util";
import { newId } from "../../protocol/id.ts";
import type { Grant } from "../../protocol/permissions.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import type { Params } from "../../protocol/requests.ts";
import type { Kin } from "../../store/saved.ts";
import type { Effect } from "../../tools/tool.ts";
import type { Parts } from "../scope.ts";
import type { Turns } from "../turns.ts";
import type { Lineage, ParentRequests, Rights } from "./lineage.ts";
import { inherited, lookUpRights, orphansRights } from "./rights.ts";

/** The parent's host, as a view of the subagent's. */
export interface Leader {
  view: string;
  request<Answer>(method: string, params: unknown): Promise<Answer>;
}

type Holder = Parts & { readonly turns: Turns };

/** The subagent's side: takes tasks, asks for its rights, and stops when the parent lets go. */
export class LiveLineage implements Lineage {
  rights: Rights | null = null;
  readonly #parts: Holder;
  #kin: Kin;
  #leader: Leader | null = null;
  #sharesWorkspace = false;
  #asked = 0;
  #answered = 0;

  constructor(parts: Holder, kin: Kin) {
    this.#parts = parts;
    this.#kin = kin;
    this.#show();
    parts.journal.subscribe((event) => {
      if (event.type !== "views/changed" || event.views.some(({ id }) => id === this.#leader?.view)) return;
      // Not within the event, which other listeners have yet to hear.
      const leader = this.#leader;
      queueMicrotask(() => this.#lose(leader));
    });
  }

  get parent(): string {
    return this.#kin.parent;
  }

  get isLed(): boolean {
    return this.#leader !== null;
  }

  get lendsChanges(): boolean {
    return this.isLed && this.#sharesWorkspace;
  }

  /** Begins a turn for the parent. The task is the model's text, so it runs no command and attaches no file. */
  async take({ id, text, turn, kin, model, workspace }: Params<"subagent/task">, leader: Leader): Promise<void> {
    const { journal, config, turns } = this.#parts;
    if (turns.busy || this.#leader)
      throw new Refusal("conflict", `${journal.state.id} is in the middle of a turn. Try again once that has ended.`);
    this.#keep({ parent: kin.parent, readOnly: this.#kin.readOnly || kin.readOnly || undefined });
    if (model || workspace) config.save(config.plan({ model, workspace }));
    this.#leader = leader;
    // In the log, a prompt that begins like a command would be taken for one.
    const content = /^\s*[!/]/.test(text) ? `Task: ${text}` : text;
    const prompt = { role: "user", content, metadata: { segue: { id } } };
    await turns.startWith({ id, options: turn, needsModel: true, isParents: true }, async () => {
      journal.append(prompt);
      return prompt;
    });
  }

  /** The parent has a new name. */
  follow(parent: string): void {
    this.#keep({ ...this.#kin, parent });
  }

  /** The parent is deleted. From here on the conversation has rights of its own, and none of those that it was lent. */
  end(): void {
    const { journal, config } = this.#parts;
    this.#answered = Number.POSITIVE_INFINITY;
    const mode = config.current.user.segue.approvals ?? "ask";
    journal.emit({ type: "permissions/changed", permissions: { ...journal.state.permissions, mode, grants: [] } });
    journal.emit({ type: "parent/changed" });
  }

  async refresh(): Promise<void> {
    const { site, config, journal, approvals } = this.#parts;
    const number = ++this.#asked;
    const leader = this.#leader;
    const parents = leader
      ? await this.#ask<Rights>("parent/rights", {}).catch(() => this.#lose(leader))
      : ((await lookUpRights(site, this.parent)) ?? orphansRights(site, config.current));
    if (!parents || number < this.#answered) return;
    this.#answered = number;
    this.rights = inherited(parents, this.#kin, config.current, site.places.home);
    this.#sharesWorkspace = parents.workspace === this.rights.workspace;
    const { mode, grants } = this.rights;
    const { permissions } = journal.state;
    const hasSameGrants = isDeepStrictEqual(grants, permissions.grants);
    if (mode === permissions.mode && hasSameGrants) return;
    journal.emit({ type: "permissions/changed", permissions: { ...permissions, mode, grants } });
    if (!hasSameGrants) approvals.settleGranted();
  }

  async grant(grant: Grant, forProject?: boolean): Promise<void> {
    await this.#ask("parent/grant", { grant, forProject });
    await this.refresh();
  }

  async around<Result>(effect: Effect, run: () => Promise<Result>): Promise<Result> {
    const key = newId();
    await this.#ask("parent/changing", { key, effect });
    try {
      return await run();
    } finally {
      // A parent that has let go has closed its span.
      this.#ask("parent/changed", { key }).catch(() => {});
    }
  }

  async #ask<Answer, Method extends keyof ParentRequests = keyof ParentRequests>(
    method: Method,
    params: ParentRequests[Method],
  ): Promise<Answer> {
    if (!this.#leader) throw new Refusal("unavailable", `${this.parent} no longer waits for this subagent.`);
    return this.#leader.request(method, params);
  }

  /** However the parent lets go, by a stop or by its death, no work of its goes on here. */
  #lose(leader: Leader | null): null {
    if (!leader || leader !== this.#leader) return null;
    this.#leader = null;
    this.#parts.turns.interrupt();
    // The parent's turn may have had rights that the parent has not.
    this.refresh().catch((error) => this.#parts.journal.notice("warning", messageOf(error)));
    return null;
  }

  #keep(kin: Kin): void {
    if (kin.parent === this.parent && kin.readOnly === this.#kin.readOnly) return;
    this.#kin = kin;
    this.#show();
    this.#parts.autosave.write();
  }

  #show(): void {
    this.#parts.autosave.kin = this.#kin;
    this.#parts.journal.emit({ type: "parent/changed", parent: this.parent });
  }
}
