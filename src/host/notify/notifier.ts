import type { Journal } from "../../agent/journal.ts";
import type { ConversationEvent } from "../../protocol/events.ts";
import { isUsersAction } from "../../protocol/pending.ts";
import type { PresenceSign } from "../../protocol/presence.ts";
import type { Method } from "../../protocol/requests.ts";
import { awaitsPlanAnswer, type Closing, type TurnEnding } from "../../protocol/state.ts";
import type { View } from "../view.ts";
import { Presence } from "./presence.ts";
import type { Reason } from "./reasons.ts";

export interface NotifierParts {
  journal: Pick<Journal, "state">;
  attached(): View[];
  /** Whether this is a subagent whose approvals wait in its parent too. */
  isLed(): boolean;
  /** Never rejects. */
  send(reason: Reason): Promise<void>;
}

interface Wait {
  id: string;
  reason: Reason;
}

const TURN_STARTERS: readonly Method[] = ["input/submit", "turn/start", "message/retype"];
/** A host that ends otherwise is being replaced, or its conversation is no longer here. */
const PLAIN_ENDS: readonly Closing["reason"][] = ["idle", "stop"];

/** Decides when a user who is away is called back. */
export class Notifier {
  readonly #parts: NotifierParts;
  readonly #presence: Presence;
  /** The ids of the prompts that scripts and API clients sent. Those see to their own turns. */
  readonly #programsPrompts = new Set<string>();
  #isProgramsTurn = false;
  /** How the last turn ended, while the user may not know. */
  #unseen: Reason | null = null;
  /** The waits that the user has been called to. */
  #told = new Set<string>();
  /** The user was called to a wait and has not come yet, so further waits add nothing. */
  #isCalled = false;
  #timer: NodeJS.Timeout | undefined;
  #sending: Promise<void> = Promise.resolve();

  constructor(parts: NotifierParts) {
    this.#parts = parts;
    this.#presence = new Presence(parts.attached);
  }

  /** Resolves when no notification is on its way. */
  get sent(): Promise<void> {
    return this.#sending;
  }

  /** Call with each request of a view, before it is carried out. */
  heard(view: View, method: Method, { id }: { id?: string }): void {
    if (view.interactive) {
      if (isUsersAction({ method }) || method === "terminal/type") this.notePresence(view, "used");
    } else if (id && TURN_STARTERS.includes(method)) this.#programsPrompts.add(id);
  }

  notePresence(view: View, sign: PresenceSign): void {
    if (sign === "shown") {
      // An answer is taken to be read by a user who was just there. Work that stopped short needs a sign of them.
      if (this.#unseen === "done" && this.#presence.isInUse(view)) this.#unseen = null;
      return;
    }
    view.onAsk = () => this.#checkIn(0);
    this.#presence.note(view, sign === "used");
    if (sign === "used") {
      this.#unseen = null;
      this.#isCalled = false;
    }
    this.#checkIn(0);
  }

  /** For a host that is about to end: sends what was held back in case the user returned. */
  flush({ reason }: Closing): void {
    if (PLAIN_ENDS.includes(reason) && !this.#presence.anyInUse) this.#check(0);
  }

  follow(event: ConversationEvent): void {
    switch (event.type) {
      case "turn/changed":
        this.#isProgramsTurn = this.#programsPrompts.has(event.turn.id);
        // Of a row of queued prompts, only the last one's end is news.
        if (!this.#isProgramsTurn) this.#unseen = null;
        return;
      case "turn/ended":
        if (!this.#programsPrompts.delete(event.id)) this.#noteEnding(event.ending);
        break;
      case "views/changed":
        this.#presence.update();
        break;
      case "approval/asked":
        break;
      default:
        return;
    }
    this.#checkIn(0);
  }

  #noteEnding({ kind }: TurnEnding): void {
    this.#isCalled = false;
    const { state } = this.#parts.journal;
    const leftPlan = kind === "done" && awaitsPlanAnswer(state);
    this.#unseen = kind === "interrupted" || leftPlan || state.parent ? null : kind;
  }

  #waits(): Wait[] {
    const { state } = this.#parts.journal;
    const questions = this.#parts.attached().flatMap(({ questionIds }) => questionIds);
    const waits = questions.map((id): Wait => ({ id, reason: "question" }));
    if (this.#isProgramsTurn || this.#parts.isLed()) return waits;
    // A plan that an earlier host left has no `ended`, and has had its notification.
    if (state.ended && !state.parent && awaitsPlanAnswer(state)) waits.unshift({ id: state.ended.id, reason: "plan" });
    return [...state.approvals.map(({ id }): Wait => ({ id, reason: "approval" })), ...waits];
  }

  #checkIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(this.#presence.msUntilAway), ms).unref();
  }

  #check(msUntilAway: number): void {
    if (this.#parts.journal.state.closed) return;
    const waits = this.#waits();
    const untold = this.#isCalled ? undefined : waits.find(({ id }) => !this.#told.has(id));
    const reason = untold?.reason ?? this.#unseen;
    if (reason && msUntilAway > 0) {
      this.#checkIn(msUntilAway);
      return;
    }
    this.#isCalled ||= untold !== undefined;
    if (this.#isCalled) this.#told = new Set(waits.map(({ id }) => id));
    this.#unseen = null;
    if (reason) this.#sending = Promise.all([this.#sending, this.#parts.send(reason)]).then(() => {});
  }
}
