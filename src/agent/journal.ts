import type { ConversationEvent, Rewrite } from "../protocol/events.ts";
import { newId } from "../protocol/id.ts";
import type { Message } from "../protocol/message.ts";
import { idsOf, withId } from "../protocol/message-ids.ts";
import { reduce } from "../protocol/reducer.ts";
import {
  type ConversationState,
  messageCount,
  type Notice,
  pageOf,
  type Reply,
  restingState,
  type Settings,
} from "../protocol/state.ts";
import { todosAfter, todosIn } from "../protocol/todos/log.ts";
import type { ConversationStore } from "../store/conversation-store.ts";
import { Backlog } from "./backlog.ts";

const MOST_MESSAGES_IN_STATE = 200;

/** The conversation's state and its log, kept in step: a message is on disk before any view hears of it. */
export class Journal {
  readonly store: ConversationStore;
  state: ConversationState;
  /** The replies before this index may have been written to a history that has been edited since. */
  editedBefore = 0;
  /** The last message that views had when the disk refused what came after it; until the next turn begins. */
  stalledAfter: string | undefined;
  readonly #listeners = new Set<(event: ConversationEvent) => void>();
  /** These go in ahead of the next message. */
  readonly #backlog: Backlog;
  readonly #postponed: (() => void)[] = [];

  constructor(store: ConversationStore, settings: Settings) {
    this.store = store;
    const { tail, revision } = store;
    const history = tail ? { ...tail, revision } : pageOf(store.messages, revision);
    this.state = restingState(store.id, newId(), history, settings);
    this.state.todos = todosIn(tail ? [] : store.messages);
    store.onParsed = () => this.#checkTail();
    this.#backlog = new Backlog({
      store,
      retry: () => this.catchUp(),
      notice: (level, text) => this.notice(level, text),
    });
    store.onRenamed = (from) => {
      this.emit({ type: "conversation/renamed", id: store.id, from });
      this.notice("info", `The folder of ${from} was renamed, so this conversation is now named ${store.id}.`);
    };
  }

  get messages(): readonly Message[] {
    return this.store.messages;
  }

  /** What the agent did, and the disk has not taken yet. */
  get unwritten(): readonly Message[] {
    return this.#backlog.messages;
  }

  /** The last message that shows, or that will once the disk takes it. */
  get latest(): Message | undefined {
    return this.unwritten.findLast(({ hide }) => !hide) ?? this.messages.findLast(({ hide }) => !hide);
  }

  subscribe(listener: (event: ConversationEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  emit(event: ConversationEvent): void {
    if (event.type === "turn/changed" && !this.state.turn) {
      this.stalledAfter = undefined;
      this.store.held.reserve();
    }
    if (event.type === "turn/ended" && this.unwritten.length > 0) {
      this.stalledAfter = this.state.history.ids.at(-1);
      this.#backlog.stall();
      this.#publish({ ...event, reply: this.#unwrittenReply() });
    } else this.#publish(event);
    if (event.type === "history/appended" || event.type === "history/replaced") this.#followTodos(event.type);
  }

  /** The views have had a long log's end, and only the whole shows whether that was right and what is left to do. */
  #checkTail(): void {
    if (this.store.revision === this.state.history.revision) this.#followTodos("history/replaced");
    else this.#replaced({ cause: "outside" });
  }

  #followTodos(change: "history/appended" | "history/replaced"): void {
    const { todos: before = [], history } = this.state;
    const todos =
      change === "history/replaced"
        ? todosIn(this.messages)
        : todosAfter(before, this.messages, messageCount(history) - 1);
    if (todos !== before) this.#publish({ type: "todos/changed", todos });
  }

  #publish(event: ConversationEvent): void {
    this.state = reduce(this.state, event);
    if (this.state.history.messages.length > MOST_MESSAGES_IN_STATE) this.state = this.snapshot();
    for (const listener of [...this.#listeners]) listener(event);
  }

  snapshot(): ConversationState {
    if (this.store.tail) return this.state;
    const { history } = this.state;
    return { ...this.state, history: pageOf(this.messages, history.revision, messageCount(history)) };
  }

  notice(level: Notice["level"], text: string, about: Pick<Notice, "diffOf" | "ofTurn"> = {}): void {
    // Above a long reply that the disk refused, the notice of that would be off the screen.
    const after = messageCount(this.state.history) + (this.unwritten[0]?.role === "assistant" ? 1 : 0);
    this.emit({ type: "notice/added", notice: { id: newId(), level, text, after, ...about } });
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
    this.#backlog.add(withId(message));
  }

  /** Has a write that the disk refused made ahead of the next message. */
  postpone(write: () => void): void {
    this.#postponed.push(write);
  }

  /** Has the views show a reply that the last host left, and that the disk still refuses. */
  showUnwrittenReply(): void {
    const reply = this.#unwrittenReply();
    if (!reply) return;
    this.emit({ type: "reply/started" });
    for (const part of ["reasoning", "text"] as const) this.emit({ type: "reply/grew", part, text: reply[part] });
  }

  #unwrittenReply(): Reply | undefined {
    const message = this.unwritten.find(({ role }) => role === "assistant");
    if (!message) return undefined;
    const { reply } = this.state;
    return reply?.text || reply?.reasoning ? reply : { text: message.content, reasoning: "" };
  }

  /** Call `catchUp` before making `messages`. Should another program write in between, this is refused. */
  rewrite(messages: Message[], rewrite: Rewrite): void {
    this.store.rewrite(messages, rewrite.cause === "undo" ? "undo" : "edit");
    this.#replaced(rewrite);
  }

  /** Takes in what another program wrote, then writes what is owed. */
  catchUp(): void {
    try {
      const outside = this.store.reconcile();
      if (outside === "replaced") this.#replaced({ cause: "outside" });
      if (outside === "grew") this.#announceFrom(messageCount(this.state.history));
      this.#backlog.writeWith((message) => this.#write(message));
    } catch (error) {
      this.#backlog.stall();
      throw error;
    }
    for (; this.#postponed[0]; this.#postponed.shift()) this.#postponed[0]();
  }

  #write(message: Message): void {
    const stored = this.store.append(withId(message));
    // A stored id needs no search of the log for twins.
    const id = stored.metadata?.segue?.id;
    if (id) this.emit({ type: "history/appended", message: stored, id });
    else this.#announceFrom(this.messages.length - 1);
  }

  #announceFrom(first: number): void {
    for (const [offset, id] of idsOf(this.messages, first).entries()) {
      this.emit({ type: "history/appended", message: this.messages[first + offset] as Message, id });
    }
  }

  #replaced(rewrite: Rewrite): void {
    const onlyAtEnd = "truncated" in rewrite ? rewrite.truncated : rewrite.cause === "undo";
    this.editedBefore = onlyAtEnd ? Math.min(this.editedBefore, this.messages.length) : this.messages.length;
    this.emit({ type: "history/replaced", history: pageOf(this.messages, this.store.revision), rewrite });
  }
}
