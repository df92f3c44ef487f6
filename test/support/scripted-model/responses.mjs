import { checkToolName, checkUnicode, demand, halves, partsOf, textOf } from "./rules.mjs";

function outputOf({ reasoning, signature, pieces, calls }) {
  const text = pieces.filter((piece) => !piece.opened).join("");
  const summary = [{ type: "summary_text", text: reasoning }];
  const content = [{ type: "output_text", text, annotations: [] }];
  return [
    ...(reasoning ? [{ type: "reasoning", id: "rs_mock", summary, encrypted_content: signature }] : []),
    ...(pieces.length > 0
      ? [{ type: "message", id: "msg_mock", role: "assistant", status: "completed", content }]
      : []),
    ...calls.map(({ id, name, input }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: halves(input).join(""),
    })),
  ];
}

const whole = (reply) => ({
  id: "resp_mock",
  object: "response",
  model: reply.model,
  status: reply.truncated ? "incomplete" : "completed",
  incomplete_details: reply.truncated ? { reason: "max_output_tokens" } : null,
  error: null,
  output: outputOf(reply),
  usage: reply.usage && {
    input_tokens: reply.usage.input + reply.usage.cached,
    input_tokens_details: { cached_tokens: reply.usage.cached },
    output_tokens: reply.usage.output,
  },
});

export const responses = {
  name: "responses",
  path: "/responses",
  error: (message) => ({ error: { message, type: "invalid_request_error", param: null, code: null } }),
  whole,

  entries: ({ instructions, input }) => [
    ...(instructions ? [{ role: "system", text: instructions }] : []),
    ...input.flatMap(({ type, role, content, output }) => {
      if (type === "function_call_output") return { role: "tool", text: textOf(output) };
      return role ? { role, text: textOf(content) } : [];
    }),
  ],

  check(body, { signed }) {
    checkUnicode(body);
    for (const { name } of body.tools ?? []) checkToolName(name);
    const open = new Set();
    for (const [at, item] of body.input.entries()) {
      const rule = (condition, text) => demand(condition, `input[${at}]: ${text}`);
      const next = body.input[at + 1];
      if (item.type === "reasoning") {
        rule(signed.has(item.encrypted_content), "The encrypted content for the item could not be verified.");
        const isFollowed = ["function_call", "reasoning"].includes(next?.type) || next?.role === "assistant";
        rule(isFollowed, "Item of type 'reasoning' was provided without its required following item.");
      } else if (item.type === "function_call") {
        checkToolName(item.name);
        rule(item.call_id.length <= 64 && !open.has(item.call_id), "Invalid 'call_id': repeated, or longer than 64.");
        rule(typeof item.arguments === "string", "Invalid type for 'arguments': expected a string.");
        open.add(item.call_id);
      } else if (item.type === "function_call_output") {
        rule(open.delete(item.call_id), `No tool call found for function call output with call_id ${item.call_id}.`);
      } else {
        rule(["user", "assistant", "system", "developer"].includes(item.role), `Invalid value: '${item.role}'.`);
        const allowed = item.role === "assistant" ? ["output_text"] : ["input_text", "input_image"];
        for (const { type } of Array.isArray(item.content) ? partsOf(item.content) : []) {
          rule(allowed.includes(type), `Invalid value: '${type}'.`);
        }
      }
    }
    demand(open.size === 0, `No tool output found for function call ${[...open][0]}.`);
  },

  *stream(reply) {
    yield { type: "response.created", response: { ...whole(reply), status: "in_progress", output: [], usage: null } };
    for (const [output_index, item] of outputOf(reply).entries()) {
      const event = (type, fields) => ({ type: `response.${type}`, output_index, item_id: item.id, ...fields });
      if (item.type === "reasoning") {
        yield event("output_item.added", { item: { type: item.type, id: item.id, summary: [] } });
        yield event("reasoning_summary_part.added", { summary_index: 0, part: { type: "summary_text", text: "" } });
        yield event("reasoning_summary_text.delta", { summary_index: 0, delta: reply.reasoning });
      } else if (item.type === "message") {
        yield event("output_item.added", { item: { ...item, content: [] } });
        yield event("content_part.added", { content_index: 0, part: { ...item.content[0], text: "" } });
        for (const delta of reply.pieces)
          yield delta.opened ? delta : event("output_text.delta", { content_index: 0, delta });
      } else {
        yield event("output_item.added", { item: { ...item, arguments: "" } });
        for (const delta of halves(item.arguments)) yield event("function_call_arguments.delta", { delta });
      }
      yield event("output_item.done", { item });
    }
  },

  ending: (reply) => [{ type: reply.truncated ? "response.incomplete" : "response.completed", response: whole(reply) }],
};
