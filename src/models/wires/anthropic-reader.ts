import { ProviderError } from "../failure.ts";
import type { CallSoFar, ReplySoFar } from "../reply/so-far.ts";
import { endReply } from "./ending.ts";
import { type Reader, tokens } from "./wire.ts";

type Block = {
  type?: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: object;
};

interface Counts {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}

interface Stop {
  stop_reason?: string;
  stop_details?: { category?: string; explanation?: string };
}

interface Event {
  type?: string;
  index?: number;
  message?: { usage?: Counts };
  content_block?: Block;
  delta?: { text?: string; thinking?: string; signature?: string; partial_json?: string } & Stop;
  usage?: Counts;
}

export function anthropicReader(reply: ReplySoFar): Reader {
  const open = new Map<number | undefined, { block: Block; call?: CallSoFar }>();

  function start(index: number | undefined, block: Block): void {
    if (block.thinking !== undefined && reply.reasoning !== "") reply.addReasoning("\n\n");
    reply.addText(block.text);
    reply.addReasoning(block.thinking);
    open.set(index, { block, call: block.type === "tool_use" ? reply.openCall(block.id, block.name) : undefined });
  }

  function stop(index: number | undefined): void {
    const { block, call } = open.get(index) ?? {};
    if (call?.json === "") reply.addInput(call, block?.input);
    if (block?.signature || block?.type === "redacted_thinking") reply.keep(block);
    open.delete(index);
  }

  function grow({ index, delta = {} }: Event): void {
    const { block = {}, call } = open.get(index) ?? {};
    reply.addText(delta.text);
    reply.addReasoning(delta.thinking);
    if (delta.thinking) block.thinking = (block.thinking ?? "") + delta.thinking;
    if (delta.signature) block.signature = (block.signature ?? "") + delta.signature;
    if (call) reply.addInput(call, delta.partial_json);
  }

  /** Later counts are totals, and may leave some out. */
  function count(counts: Counts | undefined): void {
    if (!counts) return;
    const before = reply.usage ?? {};
    const usage = {
      input_tokens: tokens(counts.input_tokens) || (before.input_tokens ?? 0),
      output_tokens: tokens(counts.output_tokens) || (before.output_tokens ?? 0),
      cache_read_tokens: tokens(counts.cache_read_input_tokens) || before.cache_read_tokens,
      cache_creation_tokens: tokens(counts.cache_creation_input_tokens) || before.cache_creation_tokens,
    };
    if (Object.values(usage).some(Boolean)) reply.usage = usage;
  }

  function end({ stop_reason: reason, stop_details: details }: Stop = {}): void {
    for (const index of open.keys()) stop(index);
    endReply(reply, reason ?? undefined, details?.category, details?.explanation);
  }

  return {
    event(event: Event): boolean {
      count(event.message?.usage ?? event.usage);
      if (event.type === "content_block_start") start(event.index, event.content_block ?? {});
      if (event.type === "content_block_delta") grow(event);
      if (event.type === "content_block_stop") stop(event.index);
      if (event.delta?.stop_reason || event.type === "message_stop") end(event.delta);
      return event.type === "message_stop";
    },

    whole(message: { content?: Block[]; usage?: Counts } & Stop): void {
      if (!Array.isArray(message.content)) throw new ProviderError({ fault: "unreadable" });
      count(message.usage);
      for (const block of message.content) {
        start(0, block);
        stop(0);
      }
      end(message);
    },
  };
}
