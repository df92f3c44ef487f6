import type { Conversation } from "../agent/conversation.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import { needs } from "../protocol/views.ts";
import type { Connection } from "./connection.ts";
import { View } from "./view.ts";

/** How long a view that was cut off keeps the queued prompt that it edits from running, and its questions open. */
const EDIT_GRACE_MS = 30_000;
const QUESTION_GRACE_MS = 10 * 60_000;
const REMEMBERED_VIEWS = 500;

/** The views that are attached, and those that were cut off and may be back. */
export class Views {
  readonly #conversation: Conversation;
  readonly #attached = new Map<Connection, View>();
  /** The view that has been away longest comes first. */
  readonly #away = new Map<string, { view: View; timers: NodeJS.Timeout[] }>();

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  get attached(): View[] {
    return [...this.#attached.values()];
  }

  on(connection: Connection): View | undefined {
    return this.#attached.get(connection);
  }

  /** The snapshot and the events after it leave in one tick, so a view misses none and gets none twice. */
  attach(
    connection: Connection,
    { view: info, cwd, attempt = 0, lends = [], on }: Params<"view/attach">,
    missed: () => string[] | null,
  ): View {
    const { site, state } = this.#conversation;
    const known = this.attached.find((view) => view.info.id === info.id) ?? this.#away.get(info.id)?.view;
    if (known && attempt < known.attempt) throw new Refusal("unavailable", "This view has attached again since.");
    const view = known ?? new View(info, cwd ?? site.cwd);
    if (!known) view.offersOwnDirectory = view.interactive && state.settings.workspaceMissing;
    // A view that reconnects may be back before its old socket is seen to be dead.
    if (view.connection) this.#attached.delete(view.connection);
    if (view.connection !== connection) void view.connection?.end();
    this.#forget(info.id);

    Object.assign(view, { info, attempt, connection, lends, on });
    connection.needsEveryEvent = needs(info, "everyEvent");
    this.show(view);
    this.#attached.set(connection, view);
    connection.catchUp(missed());
    view.askAgain();
    this.#borrowFrom(view);
    return view;
  }

  /** `forGood` when the view said that it was closing. Returns whether the connection was a view's. */
  detach(connection: Connection, forGood: boolean): boolean {
    const view = this.#attached.get(connection);
    if (!view) return false;
    this.#attached.delete(connection);
    view.connection = null;
    this.#borrowFrom(view);
    const endEdits = (): void => {
      this.#conversation.queue.close(view.info.id);
      this.#conversation.turns.next();
    };
    const graces = [
      [endEdits, EDIT_GRACE_MS],
      [() => view.dismissQuestions(), QUESTION_GRACE_MS],
    ] as const;
    if (forGood) {
      view.forgetAnswers();
      for (const [end] of graces) end();
    }
    const timers = forGood ? [] : graces.map(([end, ms]) => setTimeout(end, ms).unref());
    this.#away.set(view.info.id, { view, timers });
    for (const id of this.#away.keys()) if (this.#away.size > REMEMBERED_VIEWS) this.#away.delete(id);
    return true;
  }

  show(joining?: View): void {
    const views = [...this.attached, ...(joining ? [joining] : [])].map(({ info }) => info);
    this.#conversation.journal.emit({ type: "views/changed", views });
  }

  /** For a view that has come or gone. A turn keeps the MCP servers that it began with. */
  #borrowFrom(view: View): void {
    const { turns, config } = this.#conversation;
    if (view.lends.length > 0) turns.betweenTurns(() => config.borrow(this.attached.flatMap(({ lends }) => lends)));
  }

  #forget(id: string): void {
    for (const timer of this.#away.get(id)?.timers ?? []) clearTimeout(timer);
    this.#away.delete(id);
  }
}
