import { checkToolName, checkUnicode, demand, halves, partsOf, textOf } from "./rules.mjs";

const usageOf = ({ usage }) => ({
  input_tokens: usage?.input ?? 0,
  output_tokens: usage?.output ?? 0,
  cache_read_input_tokens: usage?.cached ?? 0,
  cache_creation_input_tokens: 0,
});
const stopOf = ({ truncated, calls }) => (truncated ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn");
const messageOf = (reply) => ({ id: "msg_mock", type: "message", role: "assistant", model: reply.model });
const ofType = (message, wanted) => partsOf(message?.content).filter(({ type }) => type === wanted);

/** Only a PNG is looked into. */
function checkImages(images) {
  const longest = images.length > 20 ? 2000 : 8000;
  for (const { source } of images) {
    const bytes = Buffer.from(source.data, "base64");
    const isPng = bytes.toString("latin1", 1, 4) === "PNG";
    demand(isPng === (source.media_type === "image/png"), "Image does not match the provided media type");
    const fits = !isPng || Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) <= longest;
    demand(fits, `At least one of the image dimensions exceed max allowed size: ${longest} pixels`);
  }
}

export const anthropic = {
  name: "anthropic",
  path: "/v1/messages",
  error: (message) => ({ type: "error", error: { type: "invalid_request_error", message } }),

  entries: ({ system, messages }) => [
    ...(system ? [{ role: "system", text: textOf(system) }] : []),
    ...messages.flatMap(({ role, content }) =>
      partsOf(content).flatMap((block) => {
        if (block.type === "tool_result") return { role: "tool", text: textOf(block.content) };
        return block.type === "text" ? { role, text: block.text } : [];
      }),
    ),
  ],

  check(body, { headers, signed }) {
    const { messages, tools = [], thinking } = body;
    checkUnicode(body);
    demand(headers["anthropic-version"], "anthropic-version: header is required");
    demand(body.max_tokens > 0, "max_tokens: Field required");
    demand(messages[0]?.role === "user", "messages: the first message must use the user role");
    demand(messages.at(-1).role === "user", "The conversation must end with a user message.");
    demand(JSON.stringify(body).split('"cache_control":').length <= 5, "A maximum of 4 blocks with cache_control.");
    demand(
      thinking?.type !== "disabled" || !/fable|(opus|sonnet)-(5-[5-9]|[6-9])/.test(body.model),
      '"thinking.type.disabled" is not supported for this model.',
    );
    checkImages(messages.flatMap((message) => ofType(message, "image")));
    if (thinking?.type === "enabled") {
      const budget = thinking.budget_tokens;
      demand(budget >= 1024 && budget < body.max_tokens, "`max_tokens` must be greater than `thinking.budget_tokens`.");
      demand((body.temperature ?? 1) === 1, "`temperature` may only be set to 1 when thinking is enabled.");
    }
    for (const { name } of tools) checkToolName(name);
    for (const { text } of partsOf(body.system)) demand(text.trim(), "system: text content blocks must be non-empty");

    const ids = new Set();
    for (const [at, message] of messages.entries()) {
      const rule = (condition, text) => demand(condition, `messages.${at}: ${text}`);
      const blocks = partsOf(message.content);
      rule(message.role === (at % 2 === 0 ? "user" : "assistant"), "roles must alternate between user and assistant");
      rule(blocks.length > 0, "all messages must have non-empty content");
      for (const { text } of ofType(message, "text")) rule(text.trim(), "text content blocks must be non-empty");
      for (const block of ofType(message, "thinking")) {
        rule(signed.get(block.signature) === block.thinking, "Invalid `signature` in `thinking` block");
        rule(!block.cache_control, "thinking.cache_control: Extra inputs are not permitted");
      }
      for (const { id, name, input } of ofType(message, "tool_use")) {
        checkToolName(name);
        rule(tools.length > 0, "Requests which include `tool_use` blocks must define `tools`.");
        rule(/^[\w-]{1,64}$/.test(id), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
        rule(!ids.has(id), "`tool_use` ids must be unique");
        rule(input?.constructor === Object, "tool_use.input: Input should be a valid dictionary");
        ids.add(id);
      }
      const asked = ofType(messages[at - 1], "tool_use").map(({ id }) => id);
      const answered = blocks.slice(0, asked.length).map((block) => block.tool_use_id);
      rule(
        `${asked.sort()}` === `${answered.sort()}`,
        "`tool_use` ids were found without `tool_result` blocks immediately after",
      );
      rule(
        ofType(message, "tool_result").length === asked.length,
        "unexpected `tool_use_id` found in `tool_result` blocks",
      );
    }
  },

  whole: (reply) => ({
    ...messageOf(reply),
    content: [
      ...(reply.reasoning ? [{ type: "thinking", thinking: reply.reasoning, signature: reply.signature }] : []),
      ...(reply.text ? [{ type: "text", text: reply.text }] : []),
      ...reply.calls.map(({ id, name, input }) => ({ type: "tool_use", id, name, input })),
    ],
    stop_reason: stopOf(reply),
    usage: usageOf(reply),
  }),

  *stream(reply) {
    let index = 0;
    function* block(start, deltas) {
      yield { type: "content_block_start", index, content_block: start };
      for (const delta of deltas) yield delta.opened ? delta : { type: "content_block_delta", index, delta };
      yield { type: "content_block_stop", index: index++ };
    }
    const usage = { ...usageOf(reply), output_tokens: 0 };
    yield { type: "message_start", message: { ...messageOf(reply), content: [], stop_reason: null, usage } };
    yield { type: "ping" };
    if (reply.reasoning) {
      yield* block({ type: "thinking", thinking: "", signature: "" }, [
        { type: "thinking_delta", thinking: reply.reasoning },
        { type: "signature_delta", signature: reply.signature },
      ]);
    }
    const texts = reply.pieces.map((text) => (text.opened ? text : { type: "text_delta", text }));
    if (texts.length > 0) yield* block({ type: "text", text: "" }, texts);
    for (const { id, name, input } of reply.calls) {
      const deltas = halves(input).map((partial_json) => ({ type: "input_json_delta", partial_json }));
      yield* block({ type: "tool_use", id, name, input: {} }, deltas);
    }
  },

  ending: (reply) => [
    {
      type: "message_delta",
      delta: { stop_reason: stopOf(reply) },
      usage: { output_tokens: reply.usage?.output ?? 0 },
    },
    { type: "message_stop" },
  ],
};
