// A model server that plays a script. It needs no test runner, so a benchmark or a trial by hand can use it too.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { anthropic } from "./anthropic.mjs";
import { chat } from "./chat.mjs";
import { responses } from "./responses.mjs";
import { Rejection } from "./rules.mjs";

const wires = [anthropic, chat, responses];
/** Holds back the end of each reply, so that a test which takes the last word for the end of the turn always fails. */
const LATE_END_MS = Number(process.env.SEGUE_TEST_LATE_END_MS ?? 0);

/** Put among a step's pieces of text, it holds the reply there until it is opened. */
export function gate() {
  const held = {};
  held.reached = new Promise((resolve) => Object.assign(held, { reach: resolve }));
  held.opened = new Promise((resolve) => Object.assign(held, { open: resolve }));
  return held;
}

/**
 * A step is a string, a function of the request that gives a step, or an object with any of:
 * `text` (a string, or pieces and gates), `reasoning`, `calls` ({name, input, id?}), `usage` ({input, output, cached}),
 * `truncated` (ends at the output limit), `cut` (the connection drops before the ending), `hangUp` (before anything),
 * `status`, `headers` and `body` (sent as they are), `events` (a stream's exact data: objects, strings and gates).
 */
export async function serveScript(script = [], port = 0) {
  const steps = [...script];
  const requests = [];
  const titleRequests = [];
  const rejections = [];
  /** The reasoning behind each signature that was given out. */
  const signed = new Map();
  let callCount = 0;
  const lock = {};

  async function answer(incoming, response) {
    const sendJson = (status, body, headers) => {
      response.writeHead(status, { "content-type": "application/json", ...headers });
      response.end(typeof body === "string" ? body : JSON.stringify(body));
    };
    const path = incoming.url.split("?")[0];
    const isList = path.endsWith("/v1/models");
    if (lock.key && (!isList || lock.list) && incoming.headers.authorization !== `Bearer ${lock.key}`)
      return sendJson(401, chat.error("Invalid API Key"));
    if (isList) return sendJson(200, { object: "list", data: [{ id: "mock" }, { id: "other" }] });
    const wire = wires.find((candidate) => path.endsWith(candidate.path));
    if (!wire) return sendJson(404, "404 page not found", { "content-type": "text/plain" });

    const body = JSON.parse(await readText(incoming));
    const entries = wire.entries(body);
    const closed = once(response, "close").then(() => {});
    const texts = entries.map(({ text }) => text);
    const request = { wire: wire.name, path, body, headers: incoming.headers, texts, closed };
    const isTitle = texts[0]?.startsWith("Write a title");
    (isTitle ? titleRequests : requests).push(request);
    try {
      wire.check(body, { headers: incoming.headers, signed });
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      rejections.push(error.message);
      return sendJson(400, wire.error(error.message));
    }

    let step = isTitle ? "Mock title" : steps.shift();
    if (typeof step === "function") step = await step(request);
    step ??= `Echo: ${entries.findLast(({ role }) => role === "user")?.text ?? ""}`;
    if (typeof step === "string") step = { text: step };
    if (step.hangUp) return response.destroy();
    if (step.status || step.body) {
      return sendJson(step.status ?? 200, step.body ?? wire.error(`Scripted status ${step.status}`), step.headers);
    }

    const reply = {
      model: body.model,
      pieces: [step.text ?? []].flat(),
      reasoning: step.reasoning,
      signature: `sig/${signed.size}+==`,
      calls: (step.calls ?? []).map((call) => ({ ...call, id: call.id ?? `call_${++callCount}_mock` })),
      usage: step.usage && { input: 0, output: 0, cached: 0, ...step.usage },
      truncated: step.truncated,
    };
    if (step.reasoning) signed.set(reply.signature, step.reasoning);
    const pass = (held) => {
      held.reach();
      return Promise.race([held.opened, closed]);
    };
    if (!body.stream) {
      for (const piece of reply.pieces) if (piece.opened) await pass(piece);
      const text = reply.pieces.filter((piece) => !piece.opened).join("");
      return step.cut ? response.destroy() : sendJson(200, wire.whole({ ...reply, text }), step.headers);
    }
    response.writeHead(200, { "content-type": "text/event-stream", ...step.headers }).flushHeaders();
    const ending = step.cut ? [] : [...wire.ending(reply)];
    for (const event of step.events ?? [...wire.stream(reply), ...ending]) {
      if (LATE_END_MS && event === ending[0]) await setTimeout(LATE_END_MS);
      if (response.destroyed) return;
      if (event.opened) await pass(event);
      else await write(response, event);
    }
    if (step.cut) response.destroy();
    else response.end();
  }

  const server = createServer({ noDelay: true }, (incoming, response) =>
    answer(incoming, response).catch((error) => {
      if (!response.destroyed) console.error(error);
      response.destroy();
    }),
  ).listen(port, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    env: {
      MODEL: "local/mock",
      OPENAI_BASE_URL: `${url}/v1`,
      ANTHROPIC_BASE_URL: url,
      OPENAI_API_KEY: "dummy-openai-key",
      ANTHROPIC_API_KEY: "dummy-anthropic-key",
    },
    requests,
    titleRequests,
    /** Why each malformed request was refused. */
    rejections,
    reply: (...more) => void steps.push(...more),
    /** vLLM wants its key for the list of models too, and llama.cpp does not. */
    requireKey: (key, { list }) => void Object.assign(lock, { key, list }),
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

function write(response, event) {
  const name = event.type ? `event: ${event.type}\n` : "";
  const data = typeof event === "string" ? event : JSON.stringify(event);
  return new Promise((resolve) => response.write(`${name}data: ${data}\n\n`, resolve));
}
