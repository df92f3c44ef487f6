import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

const event = (delta, finish_reason = null) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;

/** A model that reads no request. The scripted one checks each, which takes longer than the host does to make a long one. */
export async function startLightModel() {
  const replies = [];
  let calls = 0;
  const server = createServer({ noDelay: true }, (request, response) =>
    request.resume().on("end", () => response.end(replies.shift() ?? `${event({ content: "Done." }, "stop")}`)),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return {
    env: { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` },
    /** Adds a reply with one call. With no reply left, the model ends the turn. */
    call(name, input) {
      const piece = (call) => event({ tool_calls: [{ index: 0, ...call }] });
      const pieces = JSON.stringify(input)
        .match(/.{1,4000}/gs)
        .map((json) => piece({ function: { arguments: json } }));
      const all = [piece({ id: `c${++calls}`, function: { name } }), ...pieces, event({}, "tool_calls")];
      replies.push(Buffer.from(`${all.join("")}data: [DONE]\n\n`));
    },
  };
}
