import { uptimeMs } from "../../config/clock.ts";
import type { NativeCall } from "../../protocol/calls/native.ts";
import { CUT_MARKER, writeCall, writeReasoning } from "../../protocol/calls/split.ts";
import { isTooDeep, tryJson } from "../../protocol/json.ts";
import type { Message, Metadata, SegueMetadata, ToolCall } from "../../protocol/message.ts";
import type { ProviderRecord } from "../history/prompt.ts";
import { asWritten } from "../history/replies.ts";
import type { ModelReply } from "../model.ts";
import { costOf, type ModelSpec } from "../spec.ts";
import type { CallSoFar, ReplySoFar } from "./so-far.ts";
import { explain, writtenCalls } from "./written-calls.ts";

/** Who wrote a reply. */
export interface Author {
  id: string;
  spec?: ModelSpec;
}

interface Outcome {
  text: string;
  calls: ToolCall[];
  problem?: string;
}

const AT_LIMIT = "The reply reached the output limit, so none of its calls was run. Do the work in smaller calls.";

/** A reply that came to its end, in gptme's form. */
export function finishedReply(reply: ReplySoFar, author: Author, record?: Omit<ProviderRecord, "kept">): ModelReply {
  const { format, kept } = reply;
  const truncated = reply.ending === "limit" && !reply.overran;
  const outcome = format === "tool" ? nativeOutcome(reply) : writtenOutcome(reply);
  const tried = outcome.calls.length > 0 || outcome.problem !== undefined;
  const { text, calls, problem } = truncated
    ? { text: reply.text, calls: [], problem: tried ? AT_LIMIT : undefined }
    : outcome;

  const lines = calls.flatMap((call) => (call.form === "native" ? `\n${writeCall(call, format)}` : []));
  const hasRecord = record && (kept.length > 0 || record.refused);
  const metadata = metadataOf(reply, author, {
    calls: calls.map((call) => (call.form === "native" ? call.id : call.tool)),
    provider: hasRecord ? { ...record, kept } : undefined,
  });
  const content = writeReasoning(reply.reasoning) + text + lines.join("");
  return { message: { role: "assistant", content, metadata }, calls, problem, truncated: truncated || undefined };
}

/** What arrived of a reply that did not end. It holds no call, and no reasoning that could be sent back as signed. */
export function cutReply(reply: ReplySoFar, author: Author, cut: "interrupted" | "failed"): Message | null {
  const content = writeReasoning(reply.reasoning) + reply.text;
  if (content.trim() === "") return null;
  return { role: "assistant", content: content + CUT_MARKER, metadata: metadataOf(reply, author, { calls: [], cut }) };
}

function nativeOutcome({ text, calls }: ReplySoFar): Outcome {
  const parsed = calls.map(parseCall);
  const faulty = calls.filter((_call, at) => !parsed[at]).map(({ name }) => name || "a tool with no name");
  const problem = `The call to ${faulty.join(", ")} was not run: a call needs a tool's name and a JSON object as its input.`;
  return { text, calls: parsed.filter((call) => call !== null), problem: faulty.length > 0 ? problem : undefined };
}

function parseCall({ id, name, json }: CallSoFar): NativeCall | null {
  const parsed = json.trim() === "" ? {} : tryJson(json);
  // Some models encode their input twice.
  const input = typeof parsed === "string" ? tryJson(parsed) : parsed;
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  return name !== "" && isObject && !isTooDeep(input, 32) ? { form: "native", tool: name, id, input } : null;
}

function writtenOutcome(reply: ReplySoFar): Outcome {
  const { text, syntax, calls: native } = reply;
  const { calls, fault, end } = writtenCalls(text, syntax);
  if (!fault && calls.length === 0 && native.length > 0) return rewrittenOutcome(reply);
  return { text: text.slice(0, end), calls, problem: fault && explain(fault, syntax) };
}

/** A server may send function calls though it was offered none. They run in the conversation's own format. */
function rewrittenOutcome({ text, syntax, format, calls: native }: ReplySoFar): Outcome {
  const written = native.flatMap((call) => parseCall(call) ?? []).map((call) => asWritten(call, format));
  const whole = [text.trimEnd(), ...written].filter((piece) => piece !== "").join("\n\n");
  const { calls, fault } = writtenCalls(whole, syntax);
  if (!fault && calls.length === native.length) return { text: whole, calls };
  const problem = "A function call was not run: here, calls are written in the reply, as the instructions show.";
  return { text, calls: [], problem };
}

function metadataOf(reply: ReplySoFar, { id, spec }: Author, segue: SegueMetadata): Metadata {
  const { usage, startedAt, firstAt = uptimeMs(), format } = reply;
  return {
    model: id,
    usage,
    cost: reply.cost ?? (usage && spec && costOf(spec, usage)),
    timings: { ttft_ms: Math.round(firstAt - startedAt), gen_ms: Math.round(uptimeMs() - firstAt) },
    segue: { format, ...segue },
  };
}
