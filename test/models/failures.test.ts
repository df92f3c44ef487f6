import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LONG_TEXT } from "../../src/store/steps.ts";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { createSandbox, freePort } from "../support/sandbox.ts";
import { serveScript } from "../support/scripted-model/server.mjs";
import { connect, delta, failureOf, shell, user } from "./support.ts";

const AT_ONCE = { "retry-after": "0" };
const event = (...fields) => `data: ${JSON.stringify(delta(...fields))}\n\n`;
const error = (message, more) => ({ error: { message, ...more } });

test("429, 5xx, an error in the stream and a cut stream are tried again, and only the last try's text stays", async () => {
  const { ask, server, seen } = await connect();
  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
  server.reply(
    { text: "Lost", cut: true },
    { events: [overloaded] },
    { status: 429, headers: AT_ONCE },
    { status: 529, headers: AT_ONCE },
    "Whole",
  );
  expect([(await ask("anthropic")).message.content, seen.text]).toEqual(["Whole", "Whole"]);
  expect(seen.waits.map(({ attempt, reason }) => `${attempt} ${reason}`).join()).toMatch(
    /^1 .*broke off.*2 .*Overloaded.*3 .*429.*4 .*529/,
  );
});

test("a silent stream is tried again", async () => {
  const { ask, server, seen } = await connect({ LLM_API_TIMEOUT: "0.3" });
  server.reply({ text: ["Stuck", gate()] });
  expect((await ask("chat")).message.content).toBe("Echo: hi");
  expect(seen.waits[0].reason).toContain("silent for 0.3 s");
});

test.each([
  ["seconds", () => ({ "retry-after": "120" })],
  ["milliseconds", () => ({ "retry-after-ms": "120000" })],
  ["a date", () => ({ "retry-after": new Date(Date.now() + 121_000).toUTCString() })],
])("Retry-After in %s is honoured, and an interrupt in the wait keeps what had come", async (_form, headers) => {
  const { ask, server, seen } = await connect();
  const began = Date.now();
  server.reply({ text: "Begun", cut: true }, { status: 429, headers: headers() });
  const stop = new AbortController();
  const reply = ask("chat", [user("hi")], { signal: stop.signal });
  await expect.poll(() => seen.waits[1]?.at - began).toBeGreaterThanOrEqual(120_000);
  stop.abort();
  expect([(await reply).message.content, server.requests.length]).toEqual(["Begun [INTERRUPTED]", 2]);
});

test("a lasting 429 is given up on", async () => {
  const { ask, server } = await connect();
  server.reply(...Array(9).fill({ status: 429, headers: AT_ONCE }));
  expect(await failureOf(ask("chat"))).toMatchObject({
    kind: "rateLimit",
    message: expect.stringContaining("Tried 6 times"),
  });
});

test.each([
  [
    "anthropic",
    { status: 401, body: error("bad key dummy-anthropic-key") },
    "auth",
    /bad key \[key\].*ANTHROPIC_API_KEY/,
  ],
  [
    "gemini",
    { status: 400, body: [error("API key not valid. Please pass a valid API key.")] },
    "auth",
    /refused the key/,
  ],
  ["chat", { status: 401 }, "auth", /refused the key.*OPENAI_API_KEY/],
  ["chat", { status: 404, body: { error: "model 'mock' not found" } }, "notFound", /does not have mock.*not found/],
  ["responses", { status: 429, body: error("Quota", { code: "insufficient_quota" }) }, "rateLimit", /credit/],
  ["chat", { status: 429, headers: { "retry-after": "7200" } }, "rateLimit", /120 minutes/],
  ["chat", { status: 400, body: error("mock does not support tools") }, "other", /--tool-format markdown/],
  ["chat", { status: 403, body: error("Invalid API key") }, "auth", /refused the key/],
  ["chat", { status: 403, body: error("Country, region, or territory not supported") }, "other", /forbade.*Country/],
  ["chat", { status: 403, body: "<html>Blocked</html>" }, "other", /forbade.*network/],
  ["chat", { status: 403, body: error("No access to mock", { code: "model_not_found" }) }, "notFound", /No access/],
  [
    "openrouter",
    { status: 403, body: error("x requires moderation. Your input was flagged") },
    "other",
    /refused the prompt/,
  ],
  ["xai", { status: 403, body: { error: "Your team doesn't have any credits yet" } }, "other", /wants payment/],
  [
    "responses",
    { events: [{ type: "error", code: "invalid_prompt", message: "Flagged" }] },
    "other",
    /prompt: Flagged/,
  ],
  [
    "responses",
    { events: [{ type: "response.failed", response: error("No", { code: "bio_policy" }) }] },
    "other",
    /prompt: No/,
  ],
  [
    "responses",
    { events: [{ type: "response.refusal.delta", delta: "I cannot" }, { type: "response.completed" }] },
    "other",
    /refused to answer: I cannot/,
  ],
  ["chat", { events: [delta({ refusal: "I cannot" }, "stop")] }, "other", /refused to answer: I cannot/],
  [
    "anthropic",
    {
      events: [
        {
          type: "message_delta",
          delta: { stop_reason: "refusal", stop_details: { category: "cyber", explanation: "Malware." } },
        },
      ],
    },
    "other",
    /refused to answer.*cyber: Malware/,
  ],
  ["chat", { reasoning: "Hmm", truncated: true }, "other", /output limit before.*effort/],
  ["chat", { status: 307, headers: { location: "/elsewhere" } }, "other", /redirects to \/elsewhere/],
  ["chat", { body: "<html>Sign in</html>" }, "other", /not a model's reply.*OPENAI_BASE_URL/],
])("%s answering %j fails at once, with the cause and the next step", async (model, step, kind, message) => {
  const { ask, server } = await connect();
  server.reply(step);
  expect(await failureOf(ask(model))).toMatchObject({ kind, message: expect.stringMatching(message) });
  expect(server.requests).toHaveLength(1);
});

test.each([
  ["Anthropic", 400, error("prompt is too long: 213462 tokens > 200000 maximum"), 200_000],
  ["Anthropic, by bytes", 413, error("Request exceeds the maximum size"), undefined],
  ["OpenAI", 400, error("Your input exceeds the context window of this model."), undefined],
  ["vLLM and DeepSeek", 400, { message: "This model's maximum context length is 4096 tokens." }, 4096],
  ["Gemini", 400, [error("The input token count (9000) exceeds the maximum number of tokens allowed (8192).")], 8192],
  [
    "xAI",
    400,
    { error: "This model's maximum prompt length is 131072 but the request contains 537812 tokens." },
    131_072,
  ],
  ["Groq", 400, error("Please reduce the length of the messages or completion."), undefined],
  ["llama.cpp", 400, error("the request exceeds the available context size", { n_ctx: 2048 }), 2048],
  ["Ollama", 500, { error: "prompt too long; exceeded max context length by 12 tokens" }, undefined],
])("an overflow error from %s is known as one", async (_provider, status, body, window) => {
  const { ask, server } = await connect();
  server.reply({ status, body });
  const failure = await failureOf(ask("chat"));
  expect([failure.kind, failure.window, server.requests.length]).toEqual(["overflow", window, 1]);
});

test("a refused connection fails at once, naming the address but not its password", async () => {
  const host = `127.0.0.1:${await freePort()}`;
  const { ask, seen } = await connect({ OPENAI_BASE_URL: `http://me:secret@${host}` });
  const { kind, message } = await failureOf(ask("chat"));
  expect([kind, seen.waits]).toEqual(["unreachable", []]);
  expect(message).toContain(`http://${host}/v1 (connection refused)`);
});

test("an https provider is reached through HTTPS_PROXY, which never sees the key", async () => {
  const tunnels = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(`${request.url} ${request.rawHeaders}`);
    socket.end("HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const env = { ANTHROPIC_BASE_URL: "https://model.invalid", HTTPS_PROXY: `127.0.0.1:${proxy.address().port}` };
  const { ask } = await connect(env);
  expect((await failureOf(ask("anthropic"))).message).toContain("407");
  expect(tunnels).toEqual([expect.stringMatching(/^model\.invalid:443 (?!.*dummy)/)]);
});

test("a kept connection that the server has dropped is replaced at once, and is no failed try", async () => {
  const { ask, server, seen } = await connect();
  server.reply("First", { hangUp: true }, "Second");
  await ask("chat", [user("hi")], { stream: false });
  await server.requests[0].closed;
  expect([(await ask("chat")).message.content, seen.waits]).toEqual(["Second", []]);
});

test.each([
  ["chat", "stream_options", { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] }],
  ["responses", '"summary"', error("Your organization must be verified to generate reasoning summaries.")],
])("over %s, a server that refuses %s is asked without it from then on", async (wire, field, body) => {
  const { ask, server } = await connect();
  server.reply({ status: 400, body });
  await ask(wire, [user("hi"), (await ask(wire)).message, user("more")]);
  expect(server.requests.map((request) => JSON.stringify(request.body).includes(field))).toEqual([true, false, false]);
});

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test.each([
  ["comments", "chat", ": keep-alive\n\n"],
  ["empty deltas", "chat", event({ content: "" })],
  ["pings", "anthropic", 'event: ping\ndata: {"type":"ping"}\n\n'],
  ["blank lines", "responses", "\n"],
])("a stream of %s alone times out", async (_what, wire, piece) => {
  const host = await listening(
    createServer((_request, response) => {
      const timer = setInterval(() => response.write(piece), 10);
      response.on("close", () => clearInterval(timer));
    }),
  );
  const address = `http://${host}`;
  const { ask } = await connect({ LLM_API_TIMEOUT: "0.2", OPENAI_BASE_URL: address, ANTHROPIC_BASE_URL: address });
  expect((await failureOf(ask(wire, [user("hi")], { retries: 0 }))).message).toMatch(/for 0\.2 s.*LLM_API_TIMEOUT/);
});

test.each(["anthropic", "responses", "chat"])(
  "over %s, an empty reply is asked for again, at last with a reminder",
  async (wire) => {
    const { ask, server } = await connect();
    server.reply({ text: " \n" }, { reasoning: "Only this." }, "Here");
    expect((await ask(wire)).message.content).toBe("Here");
    expect(server.requests.map(({ texts }) => texts.join().includes("was empty"))).toEqual([false, false, true]);
  },
);

test("Gemini's RetryInfo sets the wait", async () => {
  const { ask, server } = await connect();
  const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "7199.5s" }];
  server.reply({ status: 429, body: [error("You exceeded your current quota", { code: 429, details })] });
  expect((await failureOf(ask("gemini"))).message).toContain("a wait of 120 minutes");
});

test("a server that has answered before, and now refuses connections, is tried again", async () => {
  const port = await freePort();
  const { ask, seen } = await connect({ OPENAI_BASE_URL: `http://127.0.0.1:${port}` });
  const earlier = { role: "assistant", content: "Before", metadata: { model: "local/mock" } };
  const reply = ask("chat", [user("hi"), earlier, user("more")]);
  await expect.poll(() => seen.waits[0]?.reason).toContain("connection refused");
  onTestFinished((await serveScript(["Back"], port)).close);
  expect((await reply).message.content).toBe("Back");
});

test("a private authority's certificate is refused with the way to trust it, and that way works", async () => {
  needs("openssl");
  const sandbox = await createSandbox();
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(sandbox.root, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1".split(" ");
  spawnSync("openssl", [...request, "-keyout", key, "-out", cert]);
  const host = await listening(
    createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_request, response) =>
      response.end(JSON.stringify({ choices: [{ message: { content: "Trusted" } }] })),
    ),
  );
  const run = (env) =>
    sandbox.run("segue", ["-n", "-m", "local/x", "hi"], { env: { OPENAI_BASE_URL: `https://${host}`, ...env } });
  expect((await run({})).stderr).toMatch(/not trusted.*NODE_EXTRA_CA_CERTS/);
  expect((await run({ NODE_EXTRA_CA_CERTS: cert })).stdout).toContain("Trusted");
});

test("a long reply that comes at once is whole, though the server then closes without ending its body", async () => {
  const piece = "word ".repeat(4000);
  const events = [...Array(4).fill(event({ content: piece })), event({ content: "End." }, "stop")];
  const body = events.map((text) => `${text.length.toString(16)}\r\n${text}\r\n`).join("");
  const server = createServer((request) =>
    request
      .resume()
      .on("end", () => request.socket.end(`HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n${body}`)),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { ask } = await connect({ OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` });
  const { message } = await ask("chat", undefined, { retries: 0 });
  expect(message.content === `${piece.repeat(4)}End.`).toBe(true);
});

test("a long reply that has come is whole, though the server resets the connection before all of it is read", async () => {
  const piece = "word ".repeat(3400);
  const events = [event({ content: piece }), event({ content: piece }), event({ content: "End." }, "stop")];
  let socket = null;
  const server = createServer((request, response) =>
    request.resume().on("end", () => {
      socket = response.socket;
      for (const text of events) response.write(text);
    }),
  ).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { ask } = await connect({ OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` });
  const onText = () => socket.destroyed || socket.resetAndDestroy();
  const { message } = await ask("chat", undefined, { retries: 0, onText });
  expect(message.content === `${piece}${piece}End.`).toBe(true);
});

test("a long call that has come whole is kept with its usage, though an interrupt follows at once", async () => {
  const { ask, server } = await connect();
  const calls = [shell("x".repeat(LONG_TEXT))];
  server.reply({ text: "Running.", calls, usage: { input: 10, output: 20 } });
  const stop = new AbortController();
  // With no stream, the text and the reply's end come together.
  const onText = () => setImmediate(() => stop.abort());
  const reply = await ask("chat", undefined, { stream: false, signal: stop.signal, onText });
  expect([stop.signal.aborted, reply.calls.length]).toEqual([true, 1]);
  expect(reply.message.metadata.usage.output_tokens).toBe(20);
});
