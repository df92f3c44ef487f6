import type { ModelMessage, Prompt, UserMessage } from "../history/prompt.ts";
import type { ModelRequest } from "../model.ts";
import { nearestEffort } from "../spec.ts";
import { anthropicReader } from "./anthropic-reader.ts";
import { writtenOnce } from "./json.ts";
import { declaredTools, type Target, type Wire } from "./wire.ts";

type Block = Record<string, unknown>;

const CACHE_MARK = { cache_control: { type: "ephemeral" } };
const THINKING_BUDGETS = { low: 2048, medium: 8192, high: 24_576 };
const LEAST_BUDGET = 1024;
const USUAL_OUTPUT_LIMIT = 64_000;

/** Anthropic's Messages API. Its base address is written with or without `/v1`. */
export function anthropicWire(address: URL): Wire {
  return {
    name: "anthropic",
    path: address.pathname.endsWith("/v1") ? "/messages" : "/v1/messages",
    headers: { "anthropic-version": "2023-06-01" },
    body,
    reader: anthropicReader,
  };
}

function body(prompt: Prompt, request: ModelRequest, target: Target): object {
  const mark = request.aside === "alone" ? {} : CACHE_MARK;
  const last = prompt.messages.slice(-3).map(messageOf);
  // The newest mark writes the cache. The one before it, where the last request ended, reads it.
  for (const message of [last.at(-1), last.at(-3)]) Object.assign(message?.content.at(-1) ?? {}, mark);

  const limit = request.maxTokens ?? Math.min(target.spec.maxOutput, USUAL_OUTPUT_LIMIT);
  const reasoning = reasoningFields(prompt, request, target, limit);
  const samples = !target.spec.fixedSampling && (reasoning.thinking?.type ?? "disabled") === "disabled";
  const { temperature, topP } = request;
  // Otherwise a long file arrives all at once, after minutes of silence.
  const eager = prompt.without.includes("eagerInput") ? {} : { eager_input_streaming: true };
  return {
    model: target.name,
    max_tokens: limit,
    stream: request.stream,
    system: prompt.system === "" ? undefined : [{ type: "text", text: prompt.system, ...mark }],
    tools: declaredTools(request)?.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters, ...eager })),
    messages: [...writtenOnce(prompt.messages.slice(0, -3), (message) => [messageOf(message)]), ...last],
    ...reasoning,
    // Claude takes one or the other.
    ...(samples && (temperature === undefined ? { top_p: topP } : { temperature })),
  };
}

function reasoningFields(
  { messages }: Prompt,
  request: ModelRequest,
  { spec }: Target,
  limit: number,
): { thinking?: Block; output_config?: Block } {
  const effort = nearestEffort(spec, request.effort);
  if (effort === "none") return { thinking: { type: "disabled" } };
  if (spec.adaptive) {
    if (!effort && (request.aside === "alone" || !spec.listed)) return {};
    return { thinking: { type: "adaptive", display: "summarized" }, output_config: effort && { effort } };
  }
  // With a budget, a run of calls that began without signed thinking must end without it.
  const asked = messages.findLastIndex((message) => message.role === "user" && message.results.length === 0);
  const opening = messages[asked + 1];
  const budget = effort ? Math.min(THINKING_BUDGETS[effort], Math.floor(limit * 0.8)) : 0;
  if (budget < LEAST_BUDGET || (opening && opening.parts[0]?.kind !== "kept")) return {};
  return { thinking: { type: "enabled", budget_tokens: budget } };
}

function messageOf(message: UserMessage | ModelMessage): { role: string; content: Block[] } {
  return { role: message.role, content: message.role === "user" ? userBlocks(message) : modelBlocks(message) };
}

function userBlocks({ results, parts }: UserMessage): Block[] {
  return [
    ...results.map(({ id, text, failed }) => ({
      type: "tool_result",
      tool_use_id: id,
      content: text,
      is_error: failed || undefined,
    })),
    ...parts.map((part) =>
      part.kind === "text"
        ? { type: "text", text: part.text }
        : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.base64 } },
    ),
  ];
}

function modelBlocks({ parts }: ModelMessage): Block[] {
  return parts.map((part) => {
    if (part.kind === "kept") return part.item;
    if (part.kind === "text") return { type: "text", text: part.text };
    return { type: "tool_use", id: part.call.id, name: part.call.tool, input: part.call.input };
  });
}
