import { isDeepStrictEqual } from "node:util";
import type { Link, LinkUpdate } from "../../protocol/link.ts";
import type { Message } from "../../protocol/message.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Params } from "../../protocol/requests.ts";
import { spentIn } from "../../protocol/spent.ts";
import type { SubagentProgress, TurnEnding } from "../../protocol/state.ts";
import { oneLine } from "../../tools/text.ts";
import type { Effect } from "../../tools/tool.ts";
import { addGrant } from "../grants.ts";
import type { TurnScope } from "../scope.ts";
import type { ParentRequests, Rights } from "./lineage.ts";
import type { Shortfall } from "./outcome.ts";
import { rightsOf } from "./rights.ts";

/** A subagent that takes longer to stop does so when it finds the link closed. */
const STOP_MS = 3000;

const STOPPED_WITH_PARENT: Shortfall = { status: "interrupted", cause: "was stopped with this turn." };

const CLOSINGS: Record<string, string> = { deleted: "was deleted", stop: "was stopped", exit: "was ended" };

/** The parent's side of one call: a view of the subagent that gives it a task, and serves it until it is at rest. */
export class Lead {
  /** What the subagent has added to its log since it got the task. */
  readonly messages: Message[] = [];
  readonly #scope: TurnScope;
  readonly #call: string;
  readonly #link: Link;
  /** Each withdraws one of the subagent's approvals from the parent's views. */
  readonly #shown = new Map<string, () => void>();
  /** Each ends one call's stay in the parent's span. */
  readonly #changing = new Map<string, () => void>();
  #progress: SubagentProgress;
  #spentInLog = spentIn([]);
  #ending: TurnEnding | null = null;
  #hasBegun = false;
  #isOver = false;

  constructor(scope: TurnScope, call: string, link: Link, progress: SubagentProgress) {
    this.#scope = scope;
    this.#call = call;
    this.#link = link;
    this.#progress = progress;
  }

  /** Resolves with `null` if the subagent answered. It rejects only if the task was refused. The link is closed afterwards. */
  async run(task: Params<"subagent/task">): Promise<Shortfall | null> {
    const { journal, signal } = this.#scope;
    const link = this.#link;
    let stops: (() => void)[] = [];
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const end = (shortfall: Shortfall | null): void => {
          // At once, or the link would start a host in place of one that died.
          this.#isOver = true;
          link.close();
          resolve(shortfall && signal.aborted ? STOPPED_WITH_PARENT : shortfall);
        };
        const stop = (): void => {
          timer = setTimeout(end, STOP_MS, STOPPED_WITH_PARENT);
          link.request("turn/interrupt", { turn: link.state.turn?.id ?? task.id }).catch(() => {});
        };
        const follow = (update: LinkUpdate): void => {
          if (this.#isOver) return;
          this.#take(update, task.id);
          const shortfall = this.#shortfall();
          if (shortfall !== undefined) end(shortfall);
        };
        link.handlers.serve = (method, params) => this.#serve(method as keyof ParentRequests, params);
        signal.addEventListener("abort", stop);
        stops = [
          () => signal.removeEventListener("abort", stop),
          link.subscribe(follow),
          journal.subscribe(({ type }) => {
            if (type === "permissions/changed") link.request("subagent/follow", {}).catch(() => {});
          }),
        ];
        if (signal.aborted) end(STOPPED_WITH_PARENT);
        else link.request("subagent/task", task).catch(reject);
      });
    } finally {
      this.#isOver = true;
      clearTimeout(timer);
      link.close();
      for (const end of [...stops, ...this.#shown.values(), ...this.#changing.values()]) end();
      this.#report({ state: "ended" });
    }
  }

  #take(update: LinkUpdate, task: string): void {
    const { state, silent } = this.#link;
    this.#hasBegun ||= state.turn?.id === task;
    if (!this.#hasBegun || update.type === "reply/grew" || update.type === "tool/output") return;
    if (update.type === "turn/ended") this.#ending = update.ending;
    if (update.type === "history/appended") {
      this.messages.push(update.message);
      this.#spentInLog = spentIn([update.message], [{ subagent: { spent: this.#spentInLog } }]);
    }
    this.#showApprovals();
    const { approvals, running, history } = state;
    const latest = approvals[0] ?? running.at(-1);
    // A call's result is appended just before the call leaves the running ones.
    const answered = history.messages.at(-1)?.metadata?.segue?.result?.call;
    this.#report({
      state: silent ? "silent" : approvals.length > 0 ? "approval" : "working",
      step: latest ? oneLine(`${latest.call.tool} ${latest.summary}`) : this.#progress.step,
      spent: spentIn([], [{ subagent: { spent: this.#spentInLog } }, ...running.filter(({ id }) => id !== answered)]),
    });
  }

  /** `undefined` while the subagent works. A prompt that the user queued there is part of the work. */
  #shortfall(): Shortfall | null | undefined {
    const { state, status } = this.#link;
    if (status.kind !== "live") {
      const closing = CLOSINGS[state.closed?.reason ?? ""];
      if (closing) return { status: "interrupted", cause: `${closing} by the user.` };
      return { status: "failed", cause: "did not finish, because its host died." };
    }
    const ending = this.#ending;
    if (!ending || state.turn) return undefined;
    if (!this.#scope.signal.aborted && state.queue.prompts.some(({ held }) => !held)) return undefined;
    if (ending.kind === "failed") return { status: "failed", cause: `failed: ${ending.message}` };
    if (ending.kind === "stepLimit") return { status: "failed", cause: "reached the step limit." };
    return ending.kind === "done" ? null : { status: "interrupted", cause: "was stopped by the user." };
  }

  #showApprovals(): void {
    const link = this.#link;
    const { approvals } = link.state;
    for (const [id, withdraw] of this.#shown) {
      if (approvals.some((approval) => approval.id === id)) continue;
      this.#shown.delete(id);
      withdraw();
    }
    for (const approval of approvals.filter(({ id }) => !this.#shown.has(id))) {
      const { id, subagent = this.#progress.id } = approval;
      const withdraw = this.#scope.approvals.relay({ ...approval, subagent }, (answer) =>
        link.request("approval/answer", { id, answer }),
      );
      this.#shown.set(id, withdraw);
    }
  }

  #report(change: Partial<SubagentProgress>): void {
    const subagent = { ...this.#progress, ...change };
    if (isDeepStrictEqual(subagent, this.#progress)) return;
    this.#progress = subagent;
    this.#scope.journal.emit({ type: "tool/subagent", id: this.#call, subagent });
  }

  #serve(method: keyof ParentRequests, params: unknown): unknown {
    switch (method) {
      case "parent/rights":
        return this.#rights();
      case "parent/grant": {
        const { grant, forProject } = params as ParentRequests[typeof method];
        return addGrant(this.#scope, grant, forProject);
      }
      case "parent/changing": {
        const { key, effect } = params as ParentRequests[typeof method];
        return this.#openSpan(key, effect);
      }
      case "parent/changed": {
        const { key } = params as ParentRequests[typeof method];
        this.#changing.get(key)?.();
        return this.#changing.delete(key);
      }
    }
  }

  async #rights(): Promise<Rights> {
    const rights = await rightsOf(this.#scope);
    try {
      this.#scope.budget?.require();
      return rights;
    } catch (error) {
      return { ...rights, overBudget: messageOf(error) };
    }
  }

  #openSpan(key: string, effect: Effect): Promise<void> {
    const changed = new Promise<void>((resolve) => this.#changing.set(key, resolve));
    return new Promise((opened, failed) => {
      const stay = (): Promise<void> => {
        opened();
        return changed;
      };
      this.#scope.changes.around(effect, stay).catch(failed);
    });
  }
}
