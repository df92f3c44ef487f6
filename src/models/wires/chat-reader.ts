import { tryJson } from "../../protocol/json.ts";
import { ProviderError } from "../failure.ts";
import type { CallSoFar, ReplySoFar } from "../reply/so-far.ts";
import { endReply } from "./ending.ts";
import { type Reader, splitUsage, tokens } from "./wire.ts";

/** The fields to send back on the reply, and on each of its calls by position. */
export type ChatKept = {
  message?: { reasoning_content?: string; reasoning?: string; reasoning_details?: Detail[]; extra_content?: unknown };
  calls?: Record<number, { extra_content: unknown }>;
  thinking?: { type: "thinking"; thinking: [{ type: "text"; text: string }]; signature?: string };
};

/** Mistral sends its reasoning as chunks of the content. */
type ContentChunk = { text?: string; thinking?: { text?: string }[]; signature?: string };

/** OpenRouter's form for the reasoning of any provider behind it. */
type Detail = { type?: string; index?: number; text?: string; summary?: string; signature?: string };

interface CallDelta {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: unknown };
  /** Gemini's thought signature. */
  extra_content?: unknown;
}

interface Delta extends NonNullable<ChatKept["message"]> {
  content?: string | ContentChunk[];
  refusal?: string;
  tool_calls?: CallDelta[];
}

interface Counts {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  prompt_cache_hit_tokens?: number;
  cost?: number;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number };
}

interface Chunk {
  choices?: {
    delta?: Delta;
    message?: Delta;
    finish_reason?: string;
    native_finish_reason?: string;
    error?: unknown;
  }[];
  usage?: Counts;
  x_groq?: { usage?: Counts };
}

export function chatReader(reply: ReplySoFar): Reader {
  const begun: { call: CallSoFar; index?: number; id?: string }[] = [];
  const kept: ChatKept = {};
  let isKept = false;

  function keeping(): NonNullable<ChatKept["message"]> {
    if (!isKept) reply.keep(kept, { text: 0, calls: 0 });
    isKept = true;
    kept.message ??= {};
    return kept.message;
  }

  /** Servers leave out the index or the id, or give every call the same one. */
  function callOf({ index, id, function: given }: CallDelta): CallSoFar | undefined {
    const found =
      typeof index === "number"
        ? begun.findLast((entry) => entry.index === index)
        : (begun.findLast((entry) => id && entry.id === id) ?? begun.at(-1));
    if (!found?.call.name || !given?.name) return found?.call;
    if (id && found.id && id !== found.id) return undefined;
    const input = given.arguments;
    const opensInput = typeof input === "string" ? input.startsWith("{") : Boolean(input);
    const mayBeNew = opensInput || typeof index !== "number";
    return mayBeNew && found.call.json.endsWith("}") && tryJson(found.call.json) ? undefined : found.call;
  }

  function addCall(delta: CallDelta, isWhole: boolean): void {
    let call = isWhole ? undefined : callOf(delta);
    if (!call) {
      call = reply.openCall(delta.id, delta.function?.name);
      begun.push({ call, index: delta.index, id: delta.id });
    }
    reply.nameCall(call, delta.function?.name);
    reply.addInput(call, delta.function?.arguments);
    if (!delta.extra_content) return;
    keeping();
    kept.calls = { ...kept.calls, [reply.calls.indexOf(call)]: { extra_content: delta.extra_content } };
  }

  function addReasoning(delta: Delta): void {
    const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    const piece = delta[field];
    reply.addReasoning(piece);
    if (typeof piece === "string" && piece !== "" && !kept.message?.reasoning_details) {
      const message = keeping();
      message[field] = (message[field] ?? "") + piece;
    }
    for (const detail of delta.reasoning_details ?? []) {
      const message = keeping();
      message.reasoning = undefined;
      message.reasoning_details ??= [];
      addDetail(message.reasoning_details, detail);
    }
    if (delta.extra_content) keeping().extra_content = delta.extra_content;
  }

  function addContent({ text, thinking, signature }: ContentChunk): void {
    reply.addText(text);
    if (!thinking) return;
    const piece = thinking.map((part) => part.text ?? "").join("");
    reply.addReasoning(piece);
    keeping();
    kept.thinking ??= { type: "thinking", thinking: [{ type: "text", text: "" }] };
    kept.thinking.thinking[0].text += piece;
    if (signature) kept.thinking.signature = signature;
  }

  function read({ choices, usage, x_groq }: Chunk, isWhole: boolean): void {
    const { delta, message, finish_reason: finish, native_finish_reason: native, error } = choices?.[0] ?? {};
    const said = delta ?? message ?? {};
    addReasoning(said);
    for (const piece of Array.isArray(said.content) ? said.content : [{ text: said.content }]) addContent(piece);
    reply.addRefusal(said.refusal);
    for (const call of said.tool_calls ?? []) addCall(call, isWhole);
    count(reply, usage ?? x_groq?.usage);
    if (error) throw new ProviderError({ fault: "reported", body: { error } });
    if (finish) endReply(reply, finish, native);
  }

  return {
    event(chunk: Chunk & { done?: boolean }): boolean {
      read(chunk, false);
      if (chunk.done) endReply(reply);
      return chunk.done === true;
    },

    whole(completion: Chunk): void {
      if (!completion.choices?.[0]?.message) throw new ProviderError({ fault: "unreadable" });
      read(completion, true);
      endReply(reply);
    },
  };
}

/** A block of text comes in pieces, and its signature last. */
function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const continues = last && last.type === piece.type && last.index === piece.index && !last.signature;
  if (!continues || piece.type === "reasoning.encrypted") details.push(piece);
  else Object.assign(last, piece, { [field]: (last[field] ?? "") + (piece[field] ?? "") });
}

function count(reply: ReplySoFar, counts: Counts | undefined): void {
  if (!counts) return;
  const { prompt_tokens: input, prompt_tokens_details: details } = counts;
  // Gemini and xAI count reasoning in the total alone.
  const output = Math.max(tokens(counts.completion_tokens), tokens(counts.total_tokens) - tokens(input));
  const read = details?.cached_tokens ?? counts.prompt_cache_hit_tokens;
  reply.usage = splitUsage(input, output, read, details?.cache_write_tokens);
  // With the user's own key behind it, OpenRouter's cost is only its fee. Without, the upstream cost is part of it.
  const upstream = counts.is_byok ? counts.cost_details?.upstream_inference_cost : 0;
  if (typeof counts.cost === "number") reply.cost = counts.cost + (typeof upstream === "number" ? upstream : 0);
}
