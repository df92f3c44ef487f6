import { type NativeCall, takeRealCalls } from "../../protocol/calls/native.ts";
import { scan } from "../../protocol/calls/scan.ts";
import { callsOf, writeCall } from "../../protocol/calls/split.ts";
import type { Message, ToolFormat } from "../../protocol/message.ts";
import type { ModelPart, ProviderRecord } from "./prompt.ts";

interface ReadReply {
  text: string;
  calls: readonly NativeCall[];
}

/** Each step sends every earlier reply again. */
const read = new WeakMap<Message, ReadReply>();

/** A logged reply without its reasoning: its text as the model wrote it, and the native calls that it really made. */
export function readReply(message: Message): ReadReply {
  if (!read.has(message)) read.set(message, parseReply(message));
  return read.get(message) as ReadReply;
}

function parseReply(message: Message): ReadReply {
  const own = message.metadata?.segue;
  const real = own?.format === "tool" && !own.cut && Array.isArray(own.calls) ? own.calls : [];
  const { prose, calls } = takeRealCalls(message.content, real);
  const native = !own && callsOf(message, { toolFormat: "tool", tools: [] }).length > 0;
  let text = "";
  let from = 0;
  for (const span of scan(prose, { isTool: () => false, xml: false, native })) {
    if (span.kind === "calls" && span.fault) continue;
    text = span.kind === "reasoningEnd" ? "" : text + prose.slice(from, span.start);
    from = span.end + (span.kind !== "calls" && prose.startsWith("\n\n", span.end) ? 2 : 0);
    if (span.kind === "calls") calls.push(...span.calls);
  }
  text += prose.slice(from);
  return { text: native ? text.trim() : text, calls: calls.filter((call) => call.form === "native") };
}

/** Text and calls, with what the provider wants back in the places where it came. */
export function modelParts(text: string, calls: NativeCall[], kept: ProviderRecord["kept"] = []): ModelPart[] {
  const parts: ModelPart[] = [];
  let sent = { text: 0, calls: 0 };
  for (const place of [...kept, { item: null, text: text.length, calls: calls.length }]) {
    const piece = text.slice(sent.text, place.text);
    if (piece.trim() !== "") parts.push({ kind: "text", text: piece });
    for (const call of calls.slice(sent.calls, place.calls)) parts.push({ kind: "call", call });
    if (place.item) parts.push({ kind: "kept", item: place.item });
    sent = place;
  }
  // Reasoning that leads to nothing is refused.
  while (parts.at(-1)?.kind === "kept") parts.pop();
  return parts;
}

/** A native call in the form that the model is now to use, since it will copy what it sees. */
export function asWritten({ tool, input }: NativeCall, format: ToolFormat): string {
  const { command, content, patch, ...others } = input as Record<string, unknown>;
  const words = Object.values(others);
  const body = command ?? content ?? patch ?? (words.length > 0 ? "" : undefined);
  const fits = typeof body === "string" && words.every((word) => typeof word !== "object" && !`${word}`.includes("\n"));
  const written = fits ? { argument: words.join(" "), body } : { argument: "", body: JSON.stringify(input) };
  return writeCall({ form: "text", tool, ...written }, format);
}
