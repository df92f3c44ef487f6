import { randomUUID } from "node:crypto";
import { Refusal } from "../../protocol/refusal.ts";
import { HttpFailure } from "../failures.ts";

const FORGET_AFTER_MS = 24 * 60 * 60 * 1000;
const MOST_SESSIONS = 10_000;

/** One API client's hold on a conversation. All sessions of a conversation see the same turn. */
export interface Session {
  readonly id: string;
  readonly conversation: string;
  readonly createdAt: number;
  usedAt: number;
  /** For steps that do not say. */
  autoConfirm: boolean | number;
  lastError: string | null;
  openStreams: number;
  /** The frames since a step that brought its own prompt, kept for a client that listens only afterwards. */
  backlog: string | null;
}

export class Sessions {
  /** The one used longest ago comes first. */
  readonly #byId = new Map<string, Session>();

  create(conversation: string, autoConfirm: boolean | number = false): Session {
    const now = Date.now();
    for (const { id, usedAt, openStreams } of this.#byId.values()) {
      if (usedAt > now - FORGET_AFTER_MS && this.#byId.size < MOST_SESSIONS) break;
      if (openStreams === 0) this.#byId.delete(id);
    }
    const session: Session = {
      ...{ id: randomUUID(), conversation, createdAt: now, usedAt: now },
      ...{ autoConfirm, lastError: null, openStreams: 0, backlog: null },
    };
    this.#byId.set(session.id, session);
    return session;
  }

  use(id: string, conversation: string): Session {
    const session = this.#byId.get(id);
    if (!session) throw new Refusal("missing", `Session not found: ${id}. Opening the event stream makes a new one.`);
    if (session.conversation !== conversation) {
      throw new HttpFailure(403, `The session ${id} belongs to another conversation than ${conversation}.`);
    }
    session.usedAt = Date.now();
    this.#byId.delete(id);
    this.#byId.set(id, session);
    return session;
  }

  all(): Session[] {
    return [...this.#byId.values()];
  }

  of(conversation: string): Session[] {
    return this.all().filter((session) => session.conversation === conversation);
  }

  forget(conversation: string): void {
    for (const { id } of this.of(conversation)) this.#byId.delete(id);
  }
}
