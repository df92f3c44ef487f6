import { checkToolName, checkUnicode, demand, halves, partsOf, textOf } from "./rules.mjs";

const usageOf = ({ usage }) =>
  usage && {
    prompt_tokens: usage.input + usage.cached,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };
const finishOf = ({ truncated, calls }) => (truncated ? "length" : calls.length > 0 ? "tool_calls" : "stop");
const chunk = ({ model }, delta, finish_reason = null) => ({
  id: "chatcmpl-mock",
  object: "chat.completion.chunk",
  model,
  choices: [{ index: 0, delta, finish_reason }],
});

/** OpenAI's rules, and those of the stricter chat templates that local servers apply. */
export const chat = {
  name: "chat",
  path: "/chat/completions",
  error: (message) => ({ error: { message, type: "invalid_request_error", param: null, code: null } }),
  entries: ({ messages }) => messages.map(({ role, content }) => ({ role, text: textOf(content) })),

  check(body) {
    checkUnicode(body);
    demand(body.tools?.length !== 0, "Invalid 'tools': empty array.");
    demand(body.stream || !body.stream_options, "'stream_options' is only allowed when 'stream' is enabled.");
    demand(
      !(body.tools && /^gpt-(5\.6|6)/.test(body.model) && body.reasoning_effort !== "none"),
      `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`,
    );
    for (const tool of body.tools ?? []) checkToolName(tool.function.name);
    demand(["user", "tool"].includes(body.messages.at(-1)?.role), "The last message must be from the user or a tool.");
    const open = new Set();
    for (const [at, { role, content, tool_calls: calls, tool_call_id: id }] of body.messages.entries()) {
      const rule = (condition, text) => demand(condition, `messages[${at}]: ${text}`);
      const before = body.messages[at - 1]?.role ?? "system";
      rule(["system", "user", "assistant", "tool"].includes(role), `Invalid value: '${role}'.`);
      rule(role !== "system" || at === 0, "System message must be at the beginning.");
      rule(
        role === "user" || !partsOf(content).some((part) => part.image_url),
        "Image URLs are only allowed for role 'user'.",
      );
      if (role === "tool") {
        rule(
          open.delete(id),
          "a message with role 'tool' must be a response to a preceding message with 'tool_calls'.",
        );
        continue;
      }
      rule(open.size === 0, "An assistant message with 'tool_calls' must be followed by a tool message for each.");
      const alternates = role !== before && !(role === "assistant" && before === "system");
      rule(role === "system" || alternates, "Conversation roles must alternate user/assistant/user/assistant/...");
      rule(content?.length > 0 || calls, "content or tool_calls must be set.");
      rule(calls?.length !== 0, "Invalid 'tool_calls': empty array.");
      for (const call of calls ?? []) {
        checkToolName(call.function.name);
        rule(call.id?.length <= 40 && !open.has(call.id), "Invalid 'tool_calls.id': repeated, or longer than 40.");
        rule(typeof call.function.arguments === "string", "Invalid type for 'arguments': expected a string.");
        open.add(call.id);
      }
    }
    demand(open.size === 0, "An assistant message with 'tool_calls' must be followed by a tool message for each.");
  },

  whole(reply) {
    const calls = reply.calls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: halves(input).join("") },
    }));
    const message = {
      role: "assistant",
      content: reply.text || null,
      reasoning_content: reply.reasoning,
      tool_calls: calls.length > 0 ? calls : undefined,
    };
    const choices = [{ index: 0, message, finish_reason: finishOf(reply) }];
    return { id: "chatcmpl-mock", object: "chat.completion", model: reply.model, choices, usage: usageOf(reply) };
  },

  *stream(reply) {
    yield chunk(reply, { role: "assistant", content: "" });
    if (reply.reasoning) yield chunk(reply, { reasoning_content: reply.reasoning });
    for (const content of reply.pieces) yield content.opened ? content : chunk(reply, { content });
    for (const [index, { id, name, input }] of reply.calls.entries()) {
      yield chunk(reply, { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
      for (const half of halves(input)) yield chunk(reply, { tool_calls: [{ index, function: { arguments: half } }] });
    }
  },

  ending: (reply) => [
    chunk(reply, {}, finishOf(reply)),
    ...(reply.usage ? [{ ...chunk(reply), choices: [], usage: usageOf(reply) }] : []),
    "[DONE]",
  ],
};
