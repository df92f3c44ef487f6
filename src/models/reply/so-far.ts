import { uptimeMs } from "../../config/clock.ts";
import { callHead } from "../../protocol/calls/native.ts";
import type { Syntax } from "../../protocol/calls/scan.ts";
import { syntaxOf } from "../../protocol/calls/split.ts";
import { newId } from "../../protocol/id.ts";
import { limits } from "../../protocol/limits.ts";
import type { ToolFormat, Usage } from "../../protocol/message.ts";
import type { Reply } from "../../protocol/state.ts";
import type { KeptItem, ProviderRecord } from "../history/prompt.ts";
import { ModelFailure, type ModelRequest, type ReplyProgress } from "../model.ts";
import { InlineReasoning } from "./inline-reasoning.ts";
import { writtenCalls } from "./written-calls.ts";

export interface CallSoFar {
  id: string;
  name: string;
  json: string;
}

/** A text is searched for calls again once it has grown by this much, which keeps the whole work linear. */
const SEARCH_GROWTH = 1.25;

/** One try's reply as it arrives, whatever the wire. Its inputs are `unknown` because a server sent them. */
export class ReplySoFar {
  readonly format: ToolFormat;
  readonly syntax: Syntax;
  text = "";
  reasoning = "";
  /** Why the model will not answer, if it has said so apart from its text. */
  refusal = "";
  readonly calls: CallSoFar[] = [];
  readonly kept: NonNullable<ProviderRecord["kept"]> = [];
  usage: Usage | undefined;
  /** As the provider billed it, if it says. */
  cost: number | undefined;
  /** Set once the provider has said that the reply is over, and why. */
  ending: "done" | "limit" | undefined;
  /** The model wrote on after its calls, and nothing more is taken. */
  overran = false;
  readonly startedAt = uptimeMs();
  firstAt: number | undefined;

  readonly #progress: ReplyProgress;
  readonly #inline = new InlineReasoning((part, text) => this.#grow(part, text));
  #size = 0;
  #searched = 0;
  /** The call that the views last saw grow. */
  #shown: CallSoFar | undefined;

  constructor({ format, tools }: Pick<ModelRequest, "format" | "tools">, progress: ReplyProgress) {
    this.format = format;
    const syntax = syntaxOf({ toolFormat: format, tools: tools.map(({ name }) => name) });
    this.syntax = { ...syntax, native: false };
    this.#progress = progress;
  }

  /** Grows with whatever the model produces, and with nothing that only keeps the connection alive. */
  get size(): number {
    return this.#size + this.kept.length;
  }

  /** Reasoning alone is no answer. */
  get isEmpty(): boolean {
    return this.text.trim() === "" && this.calls.length === 0;
  }

  addText(piece: unknown): void {
    if (typeof piece === "string") this.#inline.push(piece);
  }

  addReasoning(piece: unknown): void {
    if (typeof piece === "string") this.#grow("reasoning", piece);
  }

  addRefusal(piece: unknown): void {
    if (typeof piece !== "string" || piece === "") return;
    this.#count(piece.length);
    this.refusal += piece;
  }

  /** An id that is missing, repeated or unfit for the log is replaced. */
  openCall(id: unknown, name: unknown): CallSoFar {
    const isFit = typeof id === "string" && /^[^\s()]+$/.test(id) && !this.calls.some((call) => call.id === id);
    const call = { id: isFit ? id : `call_${newId()}`, name: "", json: "" };
    this.#count(call.id.length);
    if (this.calls.push(call) > limits.callsInReply) throw tooLong(`${limits.callsInReply} calls`);
    this.nameCall(call, name);
    return call;
  }

  nameCall(call: CallSoFar, name: unknown): void {
    if (call.name !== "" || typeof name !== "string" || name === "") return;
    call.name = name.replace(/[\s()]/g, "_");
    this.#shown = call;
    if (this.format === "tool") this.#progress.grew?.("text", `\n${callHead(call.name, call.id)}${call.json}`);
  }

  /** Takes a piece of JSON text, or the whole input as an object. */
  addInput(call: CallSoFar, piece: unknown): void {
    const json = typeof piece === "string" ? piece : piece === undefined || piece === null ? "" : JSON.stringify(piece);
    if (json === "") return;
    this.#count(json.length);
    call.json += json;
    if (this.#shown === call && this.format === "tool") this.#progress.grew?.("text", json);
  }

  /** Notes something to send back with this reply, at the place that the reply has reached. */
  keep(item: KeptItem, place = { text: this.text.length, calls: this.calls.length }): void {
    if (!this.overran) this.kept.push({ item, ...place });
  }

  /** No more will come. */
  close(): void {
    this.#inline.flush();
    this.#search();
    if (this.ending === "limit" && this.format !== "tool") this.overran ||= this.#endsInProseAfterCalls();
  }

  /** Then the output limit cut only what is dropped anyway. A backtick or a tag may have begun one more call. */
  #endsInProseAfterCalls(): boolean {
    const { settled, end } = writtenCalls(this.text, this.syntax);
    return settled && /^\s*[^\s`<]/.test(this.text.slice(end));
  }

  #grow(part: keyof Reply, piece: string): void {
    if (piece === "" || this.overran) return;
    this.#count(piece.length);
    this[part] += piece;
    this.#progress.grew?.(part, part === "text" && this.#shown ? `\n${piece}` : piece);
    if (part === "reasoning") return;
    this.#shown = undefined;
    if (piece.includes("\n") && this.text.length > this.#searched * SEARCH_GROWTH) this.#search();
  }

  /** Only whole lines count, so that the outcome does not depend on where a piece ended. */
  #search(): void {
    if (this.format === "tool") return;
    this.#searched = this.text.length;
    const lines = this.text.slice(0, this.text.lastIndexOf("\n") + 1);
    this.overran ||= writtenCalls(lines, this.syntax).settled;
  }

  #count(characters: number): void {
    this.firstAt ??= uptimeMs();
    this.#size += characters;
    if (this.#size > limits.message) throw tooLong(`${limits.message / 2 ** 20} MB`);
  }
}

function tooLong(limit: string): ModelFailure {
  return new ModelFailure("other", `The reply went past the limit of ${limit}, and was stopped.`);
}
