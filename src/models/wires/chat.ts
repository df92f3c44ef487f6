import type { Effort } from "../../protocol/state.ts";
import type { ModelMessage, Prompt, UserMessage } from "../history/prompt.ts";
import type { ModelRequest } from "../model.ts";
import { nearestEffort } from "../spec.ts";
import { type ChatKept, chatReader } from "./chat-reader.ts";
import { writtenOnce } from "./json.ts";
import { dataUrl, declaredTools, type Target, type Wire } from "./wire.ts";

type Fields = Record<string, unknown>;

/** Where one provider's chat completions differ from the plainest kind. */
export interface Dialect {
  outputLimit?: "max_completion_tokens";
  /** The fields that ask for an effort, if not `reasoning_effort`. */
  effort?(effort: Effort): Fields;
  /** The provider's reasoning models refuse a temperature. */
  reasoningFixesSampling?: boolean;
  /** The model refuses a temperature. */
  fixedSampling?: boolean;
  /** The provider caches only up to a mark. */
  cacheMarks?: boolean;
  /** Fields that each earlier reply must have. */
  everyReply?: Fields;
  /** Fields for a reply's first call when it has no signature. */
  unsignedCall?: Fields;
  callId?: RegExp;
  /** The user may not speak right after a result. */
  repliesToResults?: boolean;
  /** The provider streams its counts unasked, and knows no `stream_options`. */
  usageUnasked?: boolean;
}

export function chatWire(dialect: Dialect): Wire {
  return {
    name: "chat",
    path: "/chat/completions",
    callId: dialect.callId,
    body: (prompt, request, target) => body(prompt, request, target, dialect),
    reader: chatReader,
  };
}

function body(prompt: Prompt, request: ModelRequest, { name, spec }: Target, dialect: Dialect): object {
  const itemsOf = (message: UserMessage | ModelMessage): Fields[] =>
    message.role === "user" ? fromUser(message, dialect) : [fromModel(message, dialect)];
  const system: Fields[] = prompt.system === "" ? [] : [{ role: "system", content: prompt.system }];
  const last = prompt.messages.slice(-1).flatMap(itemsOf);
  if (dialect.cacheMarks && request.aside !== "alone") for (const message of [system[0], last.at(-1)]) mark(message);
  const messages = [...system, ...writtenOnce(prompt.messages.slice(0, -1), itemsOf), ...last];
  const effort = nearestEffort(spec, request.effort);
  const reasons = spec.listed && spec.efforts.length > 0 && effort !== "none";
  const samples = !spec.fixedSampling && !dialect.fixedSampling && !(dialect.reasoningFixesSampling && reasons);
  const asksUsage = request.stream && !dialect.usageUnasked && !prompt.without.includes("usage");
  return {
    model: name,
    messages,
    tools: declaredTools(request)?.map((tool) => ({ type: "function", function: tool })),
    stream: request.stream,
    stream_options: asksUsage ? { include_usage: true } : undefined,
    [dialect.outputLimit ?? "max_tokens"]: request.maxTokens,
    ...(samples && { temperature: request.temperature, top_p: request.topP }),
    ...(effort && (dialect.effort?.(effort) ?? { reasoning_effort: effort })),
  };
}

/** Text goes as a plain string, which is all that some servers read. */
function fromUser({ results, parts }: UserMessage, { repliesToResults }: Dialect): Fields[] {
  const answers = results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
  if (parts.length === 0) return answers;
  const content = parts.every((part) => part.kind === "text")
    ? parts.map(({ text }) => text).join("\n\n")
    : parts.map((part) =>
        part.kind === "text"
          ? { type: "text", text: part.text }
          : { type: "image_url", image_url: { url: dataUrl(part) } },
      );
  const between = repliesToResults && answers.length > 0 ? [{ role: "assistant", content: "Noted." }] : [];
  return [...answers, ...between, { role: "user", content }];
}

function fromModel({ parts }: ModelMessage, { everyReply, unsignedCall }: Dialect): Fields {
  const kept: ChatKept = parts.find((part) => part.kind === "kept")?.item ?? {};
  const calls = parts
    .filter((part) => part.kind === "call")
    .map(({ call }, at) => ({
      id: call.id,
      type: "function",
      function: { name: call.tool, arguments: JSON.stringify(call.input) },
      ...(kept.calls?.[at] ?? (at === 0 && unsignedCall)),
    }));
  const text = parts.map((part) => (part.kind === "text" ? part.text : "")).join("");
  return {
    role: "assistant",
    content: kept.thinking ? [kept.thinking, ...(text ? [{ type: "text", text }] : [])] : text || null,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...everyReply,
    ...kept.message,
  };
}

function mark(message: Fields = {}): void {
  const parts = Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
  message.content = parts.with(-1, { ...parts.at(-1), cache_control: { type: "ephemeral" } });
}
