import type { Places } from "../../config/places.ts";
import type { ConversationEvent } from "../../protocol/events.ts";
import type { Message } from "../../protocol/message.ts";
import { type ConversationState, messageCount, type Reply, type Run } from "../../protocol/state.ts";
import { readLog } from "../../store/read.ts";
import { apiMessage, type PendingTool, pendingTool, type WholeLog, wholeLog } from "./shapes.ts";

export type ApiEvent =
  | {
      type: "connected";
      session_id: string;
      generating: boolean;
      last_error: string | null;
      pending_tools: PendingTool[];
    }
  | { type: "ping" | "generation_started" | "interrupted" | "step_complete" }
  | { type: "generation_progress"; token: string }
  | { type: "message_added" | "generation_complete"; message: Message }
  | ({ type: "tool_pending" } & PendingTool)
  | { type: "tool_executing"; tool_id: string }
  | { type: "tool_output"; tool_id: string; output: string }
  | { type: "tool_complete"; tool_id: string; duration_ms: number; success: boolean }
  | { type: "config_changed"; config: object; changed_fields: string[] }
  | ({ type: "conversation_edited"; index: number; truncated: boolean } & WholeLog)
  | { type: "error"; error: string };

const CUT_MARK = " [INTERRUPTED]";
const MOST_UNASKED_KEPT = 1000;

/** Tells a conversation as gptme's events. It knows how much it has told, so it can go on after a gap. */
export class Narrator {
  readonly #places: Places;
  readonly #folder: string;
  readonly #send: (event: ApiEvent) => void;
  #count = 0;
  #last: Message | undefined;
  /** The tokens of the reply that is under way. */
  #streamed: string | null = null;
  #thinking = false;
  readonly #proposed = new Set<string>();
  readonly #executing = new Set<string>();
  /** The latest calls that needed no approval. They outlast their turn, as a client's answer may. */
  #unasked: string[] = [];
  #toldInterrupt = false;
  /**
   * A reply's `generation_complete`, until what follows the reply is known. gptme's clients take it for the end of the
   * turn, and their next step would be refused while a `turn_end` hook runs.
   */
  #completed: ApiEvent | null = null;

  constructor(places: Places, folder: string, emit: (event: ApiEvent) => void) {
    this.#places = places;
    this.#folder = folder;
    this.#send = emit;
    this.#reach({ start: 0, messages: readLog(folder).messages });
  }

  /** What a listener that comes in the middle of a reply has missed of it. */
  replySoFar(): ApiEvent[] {
    if (this.#streamed === null) return [];
    const token = this.#streamed;
    return [{ type: "generation_started" }, ...(token ? [{ type: "generation_progress", token } as const] : [])];
  }

  /** Whether a call was announced with `auto_confirm`, which gptme's web UI answers by confirming it. */
  ranUnasked(id: string): boolean {
    return this.#unasked.includes(id);
  }

  tell(event: ConversationEvent): void {
    switch (event.type) {
      case "history/appended":
        this.#added(event.message);
        break;
      case "history/replaced":
        this.#edited(event.history, "index" in event.rewrite ? event.rewrite : undefined);
        break;
      case "reply/started":
        // A try that was dropped before its first token leaves nothing to take back.
        if (this.#streamed !== "") this.#begin();
        break;
      case "reply/grew":
        this.#grow(event.part, event.text);
        break;
      case "approval/asked":
        this.#propose(pendingTool(event.approval));
        break;
      case "tool/started":
        this.#execute(pendingTool(event.running));
        break;
      case "tool/ended":
        this.#complete(event.id, event.ok, event.ms);
        break;
      case "turn/ended":
        if (event.ending.kind === "interrupted") this.#interrupted();
        this.endTurn();
    }
  }

  endTurn(): void {
    this.#tellCompleted();
    this.#streamed = null;
    this.#proposed.clear();
    this.#executing.clear();
    this.#toldInterrupt = false;
  }

  /** Tells what happened unseen: before a host was joined, or while its events were not read. */
  catchUp({ history, reply, approvals, running, turn }: ConversationState): void {
    this.catchUpWithLog(history, turn !== null);
    if (reply) {
      const told = this.#streamed;
      const whole = inline(reply);
      if (told === null || !whole.startsWith(told)) this.#begin();
      this.#thinking = reply.reasoning !== "" && reply.text === "";
      this.#token(whole.slice(this.#streamed?.length));
    }
    for (const approval of approvals) this.#propose(pendingTool(approval));
    for (const call of running) if (!this.#executing.has(call.id)) this.#execute(pendingTool(call));
  }

  catchUpWithLog(history: Run, inTurn = false): void {
    const { start, messages } = history.start < this.#count ? history : { start: 0, messages: this.#whole(history) };
    const known = messages[this.#count - 1 - start];
    if (known?.content !== this.#last?.content || known?.role !== this.#last?.role) {
      this.#edited(history);
      return;
    }
    for (const message of messages.slice(this.#count - start)) {
      const ended = message.metadata?.segue?.result;
      if (message.role === "assistant" && this.#streamed === null) this.#begin();
      this.#added(message);
      if (ended?.call) this.#complete(ended.call, ended.status === "ok", ended.ms ?? 0);
    }
    if (!inTurn) this.#tellCompleted();
  }

  #emit(event: ApiEvent): void {
    this.#tellCompleted();
    this.#send(event);
  }

  #tellCompleted(): void {
    const completed = this.#completed;
    this.#completed = null;
    if (completed) this.#send(completed);
  }

  #added(stored: Message): void {
    this.#count++;
    this.#last = stored;
    const message = apiMessage(stored);
    const told = stored.role === "assistant" ? this.#streamed : null;
    const call = stored.metadata?.segue?.result?.call;
    if (call && this.#executing.has(call)) this.#emit({ type: "tool_output", tool_id: call, output: stored.content });
    if (told !== null) {
      // gptme's web UI shows a reply twice unless the tokens add up to it. After an interrupt it adds the mark itself.
      const rest = stored.content.startsWith(told) ? stored.content.slice(told.length) : "";
      if (stored.metadata?.segue?.cut === "interrupted") {
        this.#interrupted();
        this.#emit({ type: "generation_progress", token: rest.replace(CUT_MARK, "") });
      } else this.#token(rest);
      this.#streamed = null;
    }
    this.#emit({ type: "message_added", message });
    if (told !== null && stored.metadata?.segue?.cut !== "failed")
      this.#completed = { type: "generation_complete", message };
  }

  #edited(history: Run, edit?: { index: number; truncated: boolean }): void {
    const messages = this.#whole(history);
    const { index = messages.length - 1, truncated = messages.length < this.#count } = edit ?? {};
    this.#reach(history);
    this.#emit({ type: "conversation_edited", index, truncated, ...wholeLog(this.#places, this.#folder, messages) });
  }

  #begin(): void {
    this.#streamed = "";
    this.#thinking = false;
    this.#emit({ type: "generation_started" });
  }

  #grow(part: keyof Reply, text: string): void {
    const thinking = part === "reasoning";
    const tag = thinking === this.#thinking ? "" : thinking ? THINK : END_THINK;
    this.#thinking = thinking;
    this.#token(tag + text);
  }

  #token(token: string): void {
    if (token === "") return;
    this.#streamed = (this.#streamed ?? "") + token;
    this.#emit({ type: "generation_progress", token });
  }

  #propose(tool: PendingTool): void {
    if (this.#proposed.has(tool.tool_id)) return;
    this.#proposed.add(tool.tool_id);
    if (tool.auto_confirm) this.#unasked = [...this.#unasked.slice(1 - MOST_UNASKED_KEPT), tool.tool_id];
    this.#emit({ type: "tool_pending", ...tool });
  }

  /** A call that needed no approval is still announced as pending first. */
  #execute(tool: PendingTool): void {
    this.#propose(tool);
    this.#executing.add(tool.tool_id);
    this.#emit({ type: "tool_executing", tool_id: tool.tool_id });
  }

  #complete(id: string, success: boolean, ms: number): void {
    if (this.#executing.delete(id)) this.#emit({ type: "tool_complete", tool_id: id, duration_ms: ms, success });
  }

  #interrupted(): void {
    if (!this.#toldInterrupt) this.#emit({ type: "interrupted" });
    this.#toldInterrupt = true;
  }

  #reach(history: Run): void {
    this.#count = messageCount(history);
    this.#last = history.messages.at(-1);
  }

  /** The log up to the end of a page. The disk may be further already. */
  #whole({ start, messages }: Run): Message[] {
    return start === 0 ? messages : [...readLog(this.#folder).messages.slice(0, start), ...messages];
  }
}

const THINK = "<think>\n";
const END_THINK = "\n</think>\n\n";

/** A reply as the log will have it, with the reasoning in front. */
function inline({ reasoning, text }: Reply): string {
  return reasoning ? THINK + reasoning + (text && END_THINK + text) : text;
}
