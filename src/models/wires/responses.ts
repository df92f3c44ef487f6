import type { ModelMessage, Prompt, UserMessage } from "../history/prompt.ts";
import type { ModelRequest } from "../model.ts";
import { nearestEffort } from "../spec.ts";
import { writtenOnce } from "./json.ts";
import { responsesReader } from "./responses-reader.ts";
import { cacheKey, dataUrl, declaredTools, type Target, type Wire } from "./wire.ts";

/** OpenAI's Responses API, with nothing stored at OpenAI: reasoning comes back encrypted and is kept in the log. */
export const responsesWire: Wire = {
  name: "responses",
  path: "/responses",
  body,
  reader: responsesReader,
};

function body(prompt: Prompt, request: ModelRequest, { name, spec }: Target): object {
  const effort = nearestEffort(spec, request.effort);
  const reasons = spec.efforts.length > 0 && effort !== "none";
  const summary = prompt.without.includes("summaries") ? undefined : "auto";
  return {
    model: name,
    instructions: prompt.system || undefined,
    input: writtenOnce(prompt.messages, (message) =>
      message.role === "user" ? fromUser(message) : fromModel(message),
    ),
    // Strict schemas may have no optional parameter.
    tools: declaredTools(request)?.map((tool) => ({ type: "function", ...tool, strict: false })),
    stream: request.stream,
    store: false,
    prompt_cache_key: cacheKey(request),
    max_output_tokens: request.maxTokens,
    ...(reasons
      ? { reasoning: { effort, summary }, include: ["reasoning.encrypted_content"] }
      : { reasoning: effort && { effort }, temperature: request.temperature, top_p: request.topP }),
  };
}

function fromUser({ results, parts }: UserMessage): object[] {
  const answers = results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }));
  const content = parts.map((part) =>
    part.kind === "text"
      ? { type: "input_text", text: part.text }
      : { type: "input_image", image_url: dataUrl(part), detail: "auto" },
  );
  return content.length > 0 ? [...answers, { type: "message", role: "user", content }] : answers;
}

function fromModel({ parts }: ModelMessage): object[] {
  let phase: unknown;
  return parts.flatMap((part): object[] => {
    if (part.kind === "text") return [{ type: "message", role: "assistant", content: part.text, phase }];
    if (part.kind === "call") {
      const { id, tool, input } = part.call;
      return [{ type: "function_call", call_id: id, name: tool, arguments: JSON.stringify(input) }];
    }
    phase = part.item.phase;
    return part.item.type === "reasoning" ? [part.item] : [];
  });
}
