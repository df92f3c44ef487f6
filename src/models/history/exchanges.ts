import type { NativeCall } from "../../protocol/calls/native.ts";
import { callsOf } from "../../protocol/calls/split.ts";
import type { Message, ToolFormat } from "../../protocol/message.ts";
import type { Target } from "../wires/wire.ts";
import { fileParts } from "./files.ts";
import type { CallResult, Part, Prompt, ProviderRecord, UserMessage } from "./prompt.ts";
import { asWritten, modelParts, readReply } from "./replies.ts";

const NO_RESULT = "No result was recorded for this call, so its outcome is unknown.";
/** Stands where a provider needs the user to have spoken. */
const FILLER: Part = { kind: "text", text: "<system>\nGo on.\n</system>" };

/** All that decides how a log's messages are sent, but for the target. Each index is of the first message that it holds for. */
export interface Terms {
  format: ToolFormat;
  tools: string[];
  folder: string;
  /** What comes before is the system prompt. */
  start: number;
  reasoningFrom: number;
  imagesFrom: number;
}

/** The user's side between two replies. Files are read anew for each request, since they may change or go. */
interface UserSide {
  results: CallResult[];
  parts: (Part | (() => Part[]))[];
}

/** A log's messages as a provider takes them. Those before the last reply stay the same objects as more are added. */
export class Exchanges {
  /** Some reply calls a tool in another form than the current one. */
  hasOtherForm = false;
  hasFiles = false;
  readonly #terms: Terms;
  readonly #target: Target;
  readonly #sendable: (call: NativeCall) => NativeCall;
  readonly #taken: Message[] = [];
  readonly #settled: (Prompt["messages"][number] | (() => UserMessage))[] = [];
  #user: UserSide = { results: [], parts: [] };
  /** The results that `#user` holds, by their calls' ids in the log. */
  #awaited = new Map<string, CallResult[]>();

  constructor(terms: Terms, target: Target) {
    this.#terms = terms;
    this.#target = target;
    this.#sendable = callMapper(target.wire.callId);
  }

  /** Whether the log begins with what has been taken in. Of the system prompt, only the files are. */
  leadsTo(log: readonly Message[]): boolean {
    const { start } = this.#terms;
    return this.#taken.every((taken, at) => taken === log[at] || (at < start && !taken.files && !log[at]?.files));
  }

  /** Takes in what is new in a log that this leads to. */
  messagesOf(log: readonly Message[]): Prompt["messages"] {
    for (const message of log.slice(this.#taken.length)) {
      if (message.role === "assistant") this.#addReply(message, this.#taken.length);
      else this.#addOther(message, this.#taken.length);
      this.#taken.push(message);
    }
    const messages = this.#settled.map((message) => (typeof message === "function" ? message() : message));
    messages.push(userMessage(this.#user));
    return messages;
  }

  #addOther(message: Message, at: number): void {
    const { start, folder, imagesFrom } = this.#terms;
    const { parts } = this.#user;
    const sharing = this.#awaited.get(message.call_id ?? "");
    const result = sharing?.find(({ text }) => text === "") ?? sharing?.at(-1);
    if (result) answer(result, message);
    else if (at >= start && message.content.trim() !== "") parts.push({ kind: "text", text: framed(message) });
    if (!message.files?.length) return;
    this.hasFiles = true;
    parts.push(() => fileParts(message, folder, at >= imagesFrom));
  }

  #addReply(message: Message, at: number): void {
    const { format, tools, reasoningFrom } = this.#terms;
    const isNative = format === "tool" && tools.length > 0;
    this.hasOtherForm ||= tools.length > 0 && hasOtherForm(message, this.#terms);
    const reply = readReply(message);
    const calls = isNative ? reply.calls : [];
    const written = isNative ? [] : reply.calls.map((call) => asWritten(call, format));
    const text = [reply.text, ...written].filter((piece) => piece !== "").join("\n\n");
    const sent = calls.map(this.#sendable);
    const kept = at >= reasoningFrom && written.length === 0 ? recordOf(message, this.#target)?.kept : undefined;
    const parts = modelParts(text, sent, kept);
    if (parts.length === 0) return;

    const before = this.#user;
    const hasFiles = before.parts.some((part) => typeof part === "function");
    this.#settled.push(hasFiles ? () => userMessage(before) : userMessage(before), { role: "assistant", parts });
    const results = sent.map(({ id }) => ({ id, text: "", failed: false }));
    this.#user = { results, parts: [] };
    this.#awaited = new Map();
    for (const [position, { id }] of calls.entries()) {
      this.#awaited.set(id, [...(this.#awaited.get(id) ?? []), results[position] as CallResult]);
    }
  }
}

function userMessage({ results, parts }: UserSide): UserMessage {
  return {
    role: "user",
    results: results.map((result) => ({ ...result, text: result.text || NO_RESULT })),
    parts:
      results.length + parts.length === 0
        ? [FILLER]
        : parts.flatMap((part) => (typeof part === "function" ? part() : part)),
  };
}

/** Gives each call an id and a name that every provider accepts, and that do not change as the log grows. */
function callMapper(fit = /^[\w-]{1,40}$/): (call: NativeCall) => NativeCall {
  const used = new Set<string>();
  return (call) => {
    let id = call.id;
    for (let count = used.size; used.has(id) || !fit.test(id); count++) {
      id = `call${`${count}`.padStart(5, "0")}`;
    }
    used.add(id);
    return { ...call, id, tool: call.tool.replace(/[^\w-]/g, "_").slice(0, 64) };
  };
}

/** gptme may log several messages for one call. */
function answer(result: CallResult, { content, metadata }: Message): void {
  const text = content.trim() === "" ? "(no output)" : content;
  result.text = result.text === "" ? text : `${result.text}\n\n${text}`;
  result.failed ||= metadata?.segue?.result?.status === "failed";
}

/** Few providers take a system message after the first, so all that is not a reply goes as the user's, labelled. */
function framed(message: Message): string {
  const { role, content, metadata } = message;
  if (role === "user") return content;
  if (metadata?.segue?.result?.byUser) return `<run-by-user>\n${content}\n</run-by-user>`;
  const tag = isResult(message) ? "tool-result" : role.replace(/[^\w-]/g, "") || "note";
  return `<${tag}>\n${content}\n</${tag}>`;
}

export function isResult({ call_id, metadata }: Message): boolean {
  return Boolean(call_id || metadata?.tool);
}

function hasOtherForm(message: Message, { format, tools }: Terms): boolean {
  if ((message.metadata?.segue?.format ?? "markdown") === format) return false;
  const calls = callsOf(message, { toolFormat: "markdown", tools });
  return calls.some(({ form }) => form === "text");
}

export function recordOf({ metadata }: Message, { id, wire }: Target): ProviderRecord | undefined {
  const record = metadata?.segue?.provider as ProviderRecord | undefined;
  return metadata?.model === id && record?.wire === wire.name ? record : undefined;
}
