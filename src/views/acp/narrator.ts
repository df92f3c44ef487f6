import { counted } from "../../protocol/amounts.ts";
import { StreamingSplitter } from "../../protocol/calls/streaming.ts";
import { gistOf } from "../../protocol/listing.ts";
import { type Message, typedText } from "../../protocol/message.ts";
import { type ConversationState, type History, messageCount, type Reply } from "../../protocol/state.ts";
import { historyRows, type Row, replyRows } from "../../protocol/transcript.ts";
import type { Calls } from "./calls.ts";
import { decided, ReplyWriter } from "./reply.ts";
import { fileLink, type Thread } from "./thread.ts";

const CUTS = {
  interrupted: "Interrupted.",
  failed: "The reply broke off here.",
  crashed: "The host ended in the middle of this reply.",
};

/**
 * Adds to the thread what the state has and the thread lacks. It goes by the state and not by events, so a replay, a
 * live turn and a snapshot after a cut take the same way, and none repeats another.
 */
export class Narrator {
  /** The ids of the prompts that the editor shows already, since it sent them. */
  readonly ownPrompts = new Set<string>();
  readonly #thread: Thread;
  readonly #calls: Calls;
  /** The log as the thread has it. */
  readonly #log: { id: string; message: Message }[] = [];
  /** The content of each message that was ever shown. */
  readonly #shown = new Map<string, string>();
  #revision: string | undefined;
  #streaming: { writer: ReplyWriter; reply: Reply } | null = null;
  readonly #splitter = new StreamingSplitter();

  constructor(thread: Thread, calls: Calls) {
    this.#thread = thread;
    this.#calls = calls;
  }

  /** Whether the history reaches back to what the thread has. Until it does, older pages must be loaded. */
  joins({ start, ids }: History): boolean {
    return start === 0 || (this.#log[start] !== undefined && this.#log[start].id === ids[0]);
  }

  tell(state: ConversationState): void {
    if (state.history.revision !== this.#revision) this.#tellRewrite(state);
    if (messageCount(state.history) > this.#log.length) this.#tellLog(state);
    if (!this.#thread.muted) this.#tellReply(state);
  }

  /** The protocol cannot take a message back, so the thread says which ones no longer count. */
  #tellRewrite({ history, settings }: ConversationState): void {
    const isFirst = this.#revision === undefined;
    this.#revision = history.revision;
    if (isFirst) return;
    const before = this.#log.splice(history.start).filter(({ message }) => !message.hide);
    const [had, has] = [new Set(before.map(({ id }) => id)), new Set(history.ids)];
    const gone = before.filter(({ id }) => !has.has(id));
    const known = history.ids.flatMap((id, at) => {
      const { hide, content } = history.messages[at] as Message;
      return hide || !this.#shown.has(id) ? [] : { id, isEdited: this.#shown.get(id) !== content };
    });
    const back = known.filter(({ id }) => !had.has(id));
    const news = [
      gone[0] &&
        `Taken back: ${counted(gone.length, "message")} above, starting at "${opening(gistOf(gone[0].message, settings))}". ` +
          "The model no longer gets what was taken back.",
      back.length > 0 && `Put back: ${counted(back.length, "message")} above.`,
      known.some(({ isEdited }) => isEdited) && "A message above was edited. This is its new text:",
    ].filter(Boolean);
    if (news.length > 0) this.#thread.note(news.join("\n"));
    else if (history.start > 0) this.#thread.note("An earlier message was changed. /log shows them as they are now.");
  }

  #tellLog({ history, settings }: ConversationState): void {
    const firstNew = this.#log.length - history.start;
    // A result is folded into its call, so the rows begin at the reply before it.
    let from = firstNew;
    while (from > 0 && history.messages[from]?.role === "system") from--;
    const run = { start: from, messages: history.messages.slice(from), ids: history.ids.slice(from) };
    const rowsAt = new Map<number, Row[]>();
    for (const row of historyRows(run, settings)) {
      if (!rowsAt.has(row.index)) rowsAt.set(row.index, []);
      rowsAt.get(row.index)?.push(row);
    }
    const tellRow = (row: Row): void => this.#tellRow(row, settings.workspace);
    for (const [offset, message] of run.messages.entries()) {
      const id = run.ids[offset] as string;
      const rows = rowsAt.get(from + offset) ?? [];
      if (from + offset >= firstNew) this.#log.push({ id, message });
      if (this.#shown.get(id) === message.content) rows.filter(({ kind }) => kind === "tool").forEach(tellRow);
      else if (message.role !== "assistant" || message.hide) rows.forEach(tellRow);
      else {
        (this.#streaming?.writer ?? new ReplyWriter(this.#thread)).write(rows, tellRow);
        this.#streaming = null;
        const cut = message.metadata?.segue?.cut;
        if (cut) this.#thread.note(CUTS[cut] ?? CUTS.failed);
      }
      this.#shown.set(id, message.content);
    }
  }

  #tellRow(row: Row, workspace: string): void {
    if (row.kind === "tool") this.#calls.showRow(row, workspace);
    if (row.kind === "system") this.#thread.note(row.text);
    if (row.kind !== "user" || this.ownPrompts.delete(row.id)) return;
    this.#thread.write("user_message_chunk", row.id, typedText(row.message));
    for (const file of row.files)
      this.#thread.send({ sessionUpdate: "user_message_chunk", messageId: row.id, content: fileLink(file) });
  }

  #tellReply({ reply, history, settings }: ConversationState): void {
    const last = this.#streaming?.reply;
    if (reply === last) return;
    if (last && !(reply?.text.startsWith(last.text) && reply.reasoning.startsWith(last.reasoning))) {
      if (this.#streaming?.writer.hasBegun) this.#thread.note("The reply broke off here, and was dropped.");
      this.#streaming = null;
    }
    if (!reply) return;
    this.#streaming = { writer: this.#streaming?.writer ?? new ReplyWriter(this.#thread), reply };
    this.#streaming.writer.write(replyRows(decided(reply), messageCount(history), settings, this.#splitter));
  }
}

function opening(text: string): string {
  const letters = [...text.slice(0, 400).trim().replace(/\s+/g, " ")];
  return letters.length > 60 ? `${letters.slice(0, 60).join("")}…` : letters.join("");
}
