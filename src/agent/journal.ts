import type { ConversationEvent } from "../protocol/events.ts";
import { newId } from "../protocol/id.ts";
import type { Message } from "../protocol/message.ts";
import { reduce } from "../protocol/reducer.ts";
import {
  type ConversationState,
  messageCount,
  type Notice,
  pageOf,
  restingState,
  type Settings,
} from "../protocol/state.ts";
import type { ConversationStore } from "../store/conversation-store.ts";

const MOST_MESSAGES_IN_STATE = 200;

/** The conversation's state and its log, kept in step: a message is on disk before any view hears of it. */
export class Journal {
  readonly store: ConversationStore;
  state: ConversationState;
  /** The replies before this index may have been written to a history that has been edited since. */
  editedBefore = 0;
  readonly #listeners = new Set<(event: ConversationEvent) => void>();
  /** What the agent did while the disk refused it. It goes in ahead of the next message. */
  readonly #unwritten: Message[] = [];

  constructor(store: ConversationStore, settings: Settings) {
    this.store = store;
    this.state = restingState(store.id, newId(), pageOf(store.messages, ""), settings);
  }

  get messages(): readonly Message[] {
    return this.store.messages;
  }

  /** The last message that shows, or that will once the disk takes it. */
  get latest(): Message | undefined {
    return this.#unwritten.findLast(({ hide }) => !hide) ?? this.messages.findLast(({ hide }) => !hide);
  }

  subscribe(listener: (event: ConversationEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(event: ConversationEvent): void {
    this.state = reduce(this.state, event);
    if (this.state.history.messages.length > MOST_MESSAGES_IN_STATE) this.state = this.snapshot();
    for (const listener of [...this.#listeners]) listener(event);
  }

  snapshot(): ConversationState {
    const { history } = this.state;
    return { ...this.state, history: pageOf(this.messages, history.revision, messageCount(history)) };
  }

  notice(level: Notice["level"], text: string): void {
    this.emit({ type: "notice/added", notice: { id: newId(), level, text, after: messageCount(this.state.history) } });
  }

  /** For what a view can send again: if the disk refuses it, nothing has happened. */
  append(message: Message): void {
    this.catchUp();
    this.#write(message);
  }

  /** For what the agent did, which cannot be done again: if the disk refuses it, it is kept for later. */
  record(message: Message): void {
    this.owe(message);
    this.catchUp();
  }

  /** Puts a message in line to be written, without trying the disk now. */
  owe(message: Message): void {
    this.#unwritten.push(message);
  }

  /** `change` is given the log as it is on disk now. */
  rewrite(
    reason: "undo" | "edit",
    change: (log: readonly Message[]) => Message[],
    edit?: { index: number; truncated: boolean },
  ): void {
    this.catchUp();
    this.store.rewrite(change(this.messages), reason);
    this.#replaced(reason === "undo" || edit?.truncated === true, edit);
  }

  /** Takes in what another program wrote, then writes what is owed. */
  catchUp(): void {
    const known = this.messages.length;
    const outside = this.store.reconcile();
    if (outside === "replaced") this.#replaced(false);
    if (outside === "grew")
      for (const message of this.messages.slice(known)) this.emit({ type: "history/appended", message });
    for (let owed = this.#unwritten[0]; owed; owed = this.#unwritten[0]) {
      this.#write(owed);
      this.#unwritten.shift();
    }
  }

  #write(message: Message): void {
    this.emit({ type: "history/appended", message: this.store.append(message) });
  }

  #replaced(onlyAtEnd: boolean, edit?: { index: number; truncated: boolean }): void {
    this.editedBefore = onlyAtEnd ? Math.min(this.editedBefore, this.messages.length) : this.messages.length;
    this.emit({ type: "history/replaced", history: pageOf(this.messages, newId()), edit });
  }
}
