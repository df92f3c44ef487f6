import { type ConversationState, messageCount } from "../../protocol/state.ts";
import type { Thread } from "./thread.ts";

/** Passes on the host's notices, each once, and says when a turn waits to ask the model again. */
export class Notices {
  readonly #thread: Thread;
  #told: Set<string>;
  #retryAt: number | undefined;

  /** Of the notices from before, only those about the present are news, and one that was repeated is news once. */
  constructor(thread: Thread, { notices, history }: ConversationState) {
    this.#thread = thread;
    const old = notices.filter(
      ({ level, text, after }, at) =>
        after < messageCount(history) || level === "info" || notices.findLastIndex((other) => other.text === text) > at,
    );
    this.#told = new Set(old.map(({ id }) => id));
  }

  /** `holdsErrors` is for a turn whose failure will be the answer to the editor's request. */
  tell({ notices, turn, reply }: ConversationState, holdsErrors: boolean): void {
    if (turn?.retry && turn.retry.at !== this.#retryAt) {
      const { at, reason } = turn.retry;
      this.#retryAt = at;
      this.#thread.notice(
        "warning",
        `${reason} Trying again in ${Math.max(0, Math.ceil((at - Date.now()) / 1000))} s.`,
      );
    }
    // In the middle of a reply, a notice might land inside a code block.
    if (turn && reply?.text) return;
    const due = notices.filter(({ id, level }) => this.#told.has(id) || level !== "error" || !holdsErrors);
    for (const { id, level, text, diffOf } of due)
      if (!this.#told.has(id)) this.#thread.notice(level, diffOf ? `${text} · /diff 1 shows it` : text);
    this.#told = new Set(due.map(({ id }) => id));
  }

  /** The notice of this failure, with the host's advice. It is then the caller's to tell. */
  takeFailure({ notices }: ConversationState, message: string): string {
    const notice = notices.findLast(({ level, text }) => level === "error" && text.startsWith(message));
    if (notice) this.#told.add(notice.id);
    return notice?.text ?? message;
  }
}
