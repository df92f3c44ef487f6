import type { NativeCall } from "../../protocol/calls/native.ts";
import { callsOf } from "../../protocol/calls/split.ts";
import type { Message } from "../../protocol/message.ts";
import type { ModelRequest } from "../model.ts";
import type { Target } from "../wires/wire.ts";
import { fileParts } from "./files.ts";
import { withImagesThatFit } from "./images.ts";
import type { CallResult, Optional, Prompt, ProviderRecord, UserMessage } from "./prompt.ts";
import { asWritten, modelParts, readReply } from "./replies.ts";

const NO_RESULT = "No result was recorded for this call, so its outcome is unknown.";
const FORMAT_CHANGED = "Some earlier replies call tools in a form that no longer runs. Use only the current one.";
/** Stands where a provider needs the user to have spoken. */
const FILLER = "<system>\nGo on.\n</system>";

/** The one place where a log becomes a request. A longer log only adds to it, so that providers can cache. */
export function buildPrompt(request: ModelRequest, target: Target, without: readonly Optional[] = []): Prompt {
  const { messages: log, folder, format } = request;
  const start = indexOrEnd(log, (message) => message.role !== "system" || isResult(message));
  const reasoningFrom = offeredFrom("reasoning", log, target, without);
  const imagesFrom = target.spec.vision ? offeredFrom("images", log, target, without) : log.length;
  const isNative = format === "tool" && request.tools.length > 0;
  const sendable = callMapper(target.wire.callId);

  const messages: Prompt["messages"] = [];
  let user: UserMessage = { role: "user", results: [], parts: [] };
  /** The results that `user` holds, by their calls' ids in the log. */
  let awaited = new Map<string, CallResult[]>();
  const closeUser = (): void => {
    for (const result of user.results) result.text ||= NO_RESULT;
    if (user.results.length + user.parts.length === 0) user.parts.push({ kind: "text", text: FILLER });
    messages.push(user);
  };

  for (const [at, message] of log.entries()) {
    if (message.role !== "assistant") {
      const sharing = awaited.get(message.call_id ?? "");
      const result = sharing?.find(({ text }) => text === "") ?? sharing?.at(-1);
      if (result) answer(result, message);
      else if (at >= start && message.content.trim() !== "") user.parts.push({ kind: "text", text: framed(message) });
      user.parts.push(...fileParts(message, folder, at >= imagesFrom));
      continue;
    }
    const reply = readReply(message);
    const calls = isNative ? reply.calls : [];
    const written = isNative ? [] : reply.calls.map((call) => asWritten(call, format));
    const text = [reply.text, ...written].filter((piece) => piece !== "").join("\n\n");
    const sent = calls.map(sendable);
    const kept = at >= reasoningFrom && written.length === 0 ? recordOf(message, target)?.kept : undefined;
    const parts = modelParts(text, sent, kept);
    if (parts.length === 0) continue;

    closeUser();
    messages.push({ role: "assistant", parts });
    user = { role: "user", results: sent.map(({ id }) => ({ id, text: "", failed: false })), parts: [] };
    awaited = new Map();
    for (const [position, { id }] of calls.entries()) {
      awaited.set(id, [...(awaited.get(id) ?? []), user.results[position] as CallResult]);
    }
  }
  closeUser();

  const opening = log.slice(0, start).map(({ content }) => content);
  if (request.tools.length > 0 && log.some((message) => hasOtherForm(message, request))) opening.push(FORMAT_CHANGED);
  const system = opening.filter((text) => text.trim() !== "").join("\n\n");
  return withImagesThatFit({ system, messages, without: [...refusedIn(log, target), ...without] }, target);
}

/** All that this model has refused over this wire, as the log tells. */
export function refusedIn(log: readonly Message[], target: Target): Optional[] {
  const refused = (message: Message): Optional[] | undefined => recordOf(message, target)?.refused;
  return log.filter(refused).flatMap((message) => refused(message) ?? []);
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

function isResult({ call_id, metadata }: Message): boolean {
  return Boolean(call_id || metadata?.tool);
}

function hasOtherForm(message: Message, { format, tools }: ModelRequest): boolean {
  if (message.role !== "assistant" || (message.metadata?.segue?.format ?? "markdown") === format) return false;
  const calls = callsOf(message, { toolFormat: "markdown", tools: tools.map(({ name }) => name) });
  return calls.some(({ form }) => form === "text");
}

function recordOf({ metadata }: Message, { id, wire }: Target): ProviderRecord | undefined {
  const record = metadata?.segue?.provider as ProviderRecord | undefined;
  return metadata?.model === id && record?.wire === wire.name ? record : undefined;
}

function offeredFrom(what: Optional, log: readonly Message[], target: Target, without: readonly Optional[]): number {
  if (without.includes(what)) return log.length;
  return log.findLastIndex((message) => recordOf(message, target)?.refused?.includes(what));
}

function indexOrEnd(log: readonly Message[], matches: (message: Message) => boolean): number {
  const at = log.findIndex(matches);
  return at < 0 ? log.length : at;
}
