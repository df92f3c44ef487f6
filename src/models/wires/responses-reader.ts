import { ProviderError } from "../failure.ts";
import type { CallSoFar, ReplySoFar } from "../reply/so-far.ts";
import { endReply } from "./ending.ts";
import { type Reader, splitUsage } from "./wire.ts";

type Item = {
  type?: string;
  call_id?: string;
  name?: string;
  arguments?: unknown;
  encrypted_content?: string;
  /** Whether a message is commentary or the answer. The model wants it back. */
  phase?: string;
  summary?: { text?: string }[];
  content?: { text?: string; refusal?: string }[];
};

interface Response {
  status?: string;
  error?: unknown;
  incomplete_details?: { reason?: string };
  output?: Item[];
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  };
}

interface Event {
  type?: string;
  output_index?: number;
  item?: Item;
  delta?: string;
  response?: Response;
}

const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];

export function responsesReader(reply: ReplySoFar): Reader {
  const items = new Map<number | undefined, { call?: CallSoFar; grew?: boolean; done?: boolean }>();

  function start(index: number | undefined, item: Item): void {
    if (item.type === "message" && reply.text !== "") reply.addText("\n\n");
    if (item.phase) reply.keep({ phase: item.phase });
    items.set(index, { call: item.type === "function_call" ? reply.openCall(item.call_id, item.name) : undefined });
  }

  /** An item that came with no deltas is taken whole. */
  function finish(index: number | undefined, item: Item): void {
    if (!items.has(index)) start(index, item);
    const state = items.get(index) ?? {};
    if (state.done) return;
    state.done = true;
    if (item.encrypted_content) reply.keep(item);
    if (state.grew) return;
    if (state.call) reply.addInput(state.call, item.arguments);
    if (item.type === "message")
      for (const { text, refusal } of item.content ?? []) {
        reply.addText(text);
        reply.addRefusal(refusal);
      }
    for (const { text } of item.summary ?? []) {
      newParagraph();
      reply.addReasoning(text);
    }
  }

  function grow({ type, output_index: index, delta }: Event): void {
    const state = items.get(index) ?? {};
    items.set(index, Object.assign(state, { grew: true }));
    if (state.call) reply.addInput(state.call, delta);
    else if (type?.startsWith("response.reasoning")) reply.addReasoning(delta);
    else if (type === "response.refusal.delta") reply.addRefusal(delta);
    else reply.addText(delta);
  }

  function newParagraph(): void {
    if (reply.reasoning !== "") reply.addReasoning("\n\n");
  }

  function end({ status, error, incomplete_details: incomplete, output, usage }: Response): void {
    if (error || status === "failed") throw new ProviderError({ fault: "reported", body: { error } });
    if (items.size === 0) for (const [index, item] of (output ?? []).entries()) finish(index, item);
    const { cached_tokens: read, cache_write_tokens: written } = usage?.input_tokens_details ?? {};
    if (usage) reply.usage = splitUsage(usage.input_tokens, usage.output_tokens, read, written);
    endReply(reply, status === "incomplete" ? (incomplete?.reason ?? "length") : (status ?? undefined));
  }

  return {
    event(event: Event): boolean {
      const { type = "", output_index: index, item = {} } = event;
      if (type === "response.output_item.added") start(index, item);
      if (type === "response.output_item.done") finish(index, item);
      if (type === "response.reasoning_summary_part.added") newParagraph();
      if (type.endsWith(".delta")) grow(event);
      if (ENDINGS.includes(type)) end(event.response ?? {});
      return ENDINGS.includes(type);
    },

    whole(response: Response): void {
      if (!Array.isArray(response.output)) throw new ProviderError({ fault: "unreadable" });
      end(response);
    },
  };
}
