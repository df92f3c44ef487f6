import { expect, test } from "vitest";
import { accountOf } from "../../src/models/account.ts";
import { discoverModels, knownModels } from "../../src/models/catalog.ts";
import { endpointOf } from "../../src/models/endpoint.ts";
import { providers } from "../../src/models/providers/index.ts";
import { defaultModelName, resolveModel } from "../../src/models/resolve.ts";
import { costOf, specOf } from "../../src/models/spec.ts";
import { startModelServer } from "../support/model-server.ts";
import { connect, delta, resultOf, shell, sourcesOf, user } from "./support.ts";

const endpoint = (name, env, entries) => {
  const sources = sourcesOf(env, entries);
  return endpointOf(accountOf(name, sources), sources.lookup);
};

test.each(providers.filter(({ defaultModel }) => defaultModel))(
  "$name alone means a listed model, chosen when its key is the only one",
  ({ name, keySetting }) => {
    const sources = sourcesOf({ [keySetting]: "key" });
    const model = resolveModel(name, sources);
    expect([defaultModelName(sources), model.facts.known, model.facts.nativeCalls]).toEqual([model.id, true, true]);
    expect(knownModels(sources).find(({ configured }) => configured).id).toBe(model.id);
  },
);

test("MODEL comes before the config's default, and with nothing set there is no model", () => {
  const name = (env, defaultModel) => defaultModelName({ ...sourcesOf(env), defaultModel });
  expect([name({ MODEL: "a" }, "b"), name({ MODEL: "", XAI_API_KEY: "k" }, "b"), name({ XAI_API_KEY: " " })]).toEqual([
    "a",
    "b",
    null,
  ]);
});

test.each([
  ["nope/x", {}, /no provider named "nope".*anthropic, openai/],
  ["gpt-4o", {}, /Did you mean openai\/gpt-4o\?/],
  ["anthropic/x", {}, /Set ANTHROPIC_API_KEY/],
  ["anthropic/x", { ANTHROPIC_API_KEY: "sk-\u2026" }, /ANTHROPIC_API_KEY holds/],
  ["local/x", {}, /Set OPENAI_BASE_URL/],
  ["local", { OPENAI_BASE_URL: "http://a" }, /local\/MODEL/],
  ["local/x", { OPENAI_BASE_URL: "localhost:8080" }, /OPENAI_BASE_URL is not an http/],
  ["local/x", { OPENAI_BASE_URL: "http://a", GPTME_CONTEXT_LENGTH: "8k" }, /GPTME_CONTEXT_LENGTH is "8k"/],
])("%s with %j is refused with the next step", (name, env, message) => {
  expect(() => resolveModel(name, sourcesOf(env))).toThrow(message);
});

test("a local model has written calls and an assumed window, unless more is known", () => {
  const facts = (name, env) => resolveModel(name, sourcesOf({ OPENAI_BASE_URL: "http://a", ...env })).facts;
  expect(facts("local/mystery")).toMatchObject({ nativeCalls: false, known: false });
  expect(facts("local/qwen3:8b", { GPTME_CONTEXT_LENGTH: "4096" })).toMatchObject({
    nativeCalls: true,
    contextWindow: 4096,
  });
});

test("a key goes only to the provider that it is for", async () => {
  const { ask, server } = await connect();
  for (const model of ["local/x", "openai/x", "anthropic/x", "groq/x"]) await ask(model);
  expect(server.requests.map(({ headers }) => headers.authorization ?? headers["x-api-key"])).toEqual([
    "Bearer dummy-openai-key",
    "Bearer dummy-openai-key",
    "dummy-anthropic-key",
    "Bearer groq-key",
  ]);
  const env = { OPENAI_API_KEY: "openai", MY_LAB_API_KEY: "usual", NAMED: " named\n" };
  const keyOf = (entry) => endpoint(entry.name, env, [{ baseUrl: "http://a", ...entry }]).key;
  const entries = [{ name: "OpenAI" }, { name: "other" }, { name: "my-lab" }, { name: "my-lab", apiKeyEnv: "NAMED" }];
  expect(entries.map(keyOf)).toEqual([undefined, undefined, "usual", "named"]);
});

test.each([
  ["anthropic", "ANTHROPIC_BASE_URL", "", "/v1/messages"],
  ["anthropic", "ANTHROPIC_BASE_URL", "/v1/", "/v1/messages"],
  ["anthropic", "ANTHROPIC_BASE_URL", "/gateway", "/gateway/v1/messages"],
  ["local/x", "OPENAI_BASE_URL", "/", "/v1/chat/completions"],
  ["local/x", "OPENAI_BASE_URL", "/api/chat/completions", "/api/chat/completions"],
  ["openai/gpt-5.5", "OPENAI_BASE_URL", "/v1", "/v1/chat/completions"],
  ["openai/gpt-5.5-pro", "OPENAI_BASE_URL", "/v1", "/v1/responses"],
])("%s with %s ending in '%s' asks %s", async (model, setting, ending, path) => {
  const server = await startModelServer();
  await (await connect({ [setting]: server.url + ending })).ask(model);
  expect(server.requests[0].path).toBe(path);
});

test("NO_PROXY and loopback go round the proxy", () => {
  const proxyOf = (address) =>
    endpoint("local", { OPENAI_BASE_URL: address, https_proxy: "http://p", NO_PROXY: "a, .lab.example" }).proxy;
  const addresses = ["https://x.lab.example", "https://localhost:1", "https://mylab.example"];
  expect(addresses.map(proxyOf)).toEqual([undefined, undefined, "http://p"]);
});

test.each([
  [
    "anthropic/claude-sonnet-4-6",
    "high",
    { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "high" } },
  ],
  ["anthropic/claude-sonnet-4-6", "none", { thinking: { type: "disabled" }, temperature: 0.5 }],
  [
    "anthropic/claude-sonnet-5-5",
    "none",
    { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "low" } },
  ],
  ["anthropic/claude-sonnet-4-5", "medium", { thinking: { type: "enabled", budget_tokens: 8192 } }],
  ["anthropic/claude-haiku-4-5", undefined, { temperature: 0.5 }],
  ["openai/gpt-5.3-codex", "low", { reasoning: { effort: "low", summary: "auto" } }],
  ["openai/gpt-5", "none", { reasoning_effort: "low" }],
  ["openai/gpt-4o", "high", { temperature: 0.5 }],
  ["openrouter/openai/gpt-5.5", "none", { reasoning: { effort: "none" }, temperature: 0.5 }],
  ["deepseek/deepseek-flash", "none", { thinking: { type: "disabled" }, temperature: 0.5 }],
  ["deepseek/deepseek-flash", "medium", { thinking: { type: "enabled" }, reasoning_effort: "high", temperature: 0.5 }],
  ["local/x", undefined, { temperature: 0.5 }],
])("%s at effort %s is sent what it takes", async (model, effort, fields) => {
  const { ask, lastBody } = await connect();
  await ask(model, [user("hi")], { effort, temperature: 0.5 });
  const { thinking, output_config, reasoning, reasoning_effort, temperature } = lastBody();
  expect({ thinking, output_config, reasoning, reasoning_effort, temperature }).toEqual(fields);
});

/** A log with one call by another model and one by this, which streams `events`; gives the two replies as sent back. */
async function repliesSentBack(model, events) {
  const { ask, server, lastBody } = await connect();
  server.reply({ calls: [shell("ls")] }, { events: [...events, delta({}, "stop")] });
  const log = [user("hi")];
  for (const author of ["local/other", model]) {
    const { message, calls } = await ask(author, log);
    log.push(message, resultOf(calls[0], "out"));
  }
  await ask(model, log);
  return { log, body: lastBody(), replies: lastBody().messages.filter(({ role }) => role === "assistant") };
}

const aCall = (more) => delta({ tool_calls: [{ id: "mine", function: { name: "shell", arguments: "{}" }, ...more }] });

test("Gemini gets its thought signature back, and a stand-in on another model's call", async () => {
  const { replies } = await repliesSentBack("gemini", [
    aCall({ extra_content: { google: { thought_signature: "S/1=" } } }),
  ]);
  expect(replies.map(({ tool_calls }) => tool_calls[0].extra_content.google.thought_signature)).toEqual([
    "skip_thought_signature_validator",
    "S/1=",
  ]);
});

test("DeepSeek gets reasoning_content on every reply", async () => {
  const { replies } = await repliesSentBack("deepseek", [
    delta({ reasoning_content: "a" }),
    delta({ reasoning_content: "b " }),
    aCall(),
  ]);
  expect(replies.map((reply) => reply.reasoning_content)).toEqual(["", "ab "]);
});

test("OpenRouter gets its reasoning details back whole, marks for Claude's cache, and is believed about cost", async () => {
  const piece = (fields) =>
    delta({ reasoning: fields.text, reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const usage = { choices: [], usage: { prompt_tokens: 9, completion_tokens: 1, cost: 0.25 } };
  const events = [piece({ text: "a" }), piece({ text: "b" }), piece({ signature: "S" }), aCall(), usage];
  const { replies, body, log } = await repliesSentBack("openrouter", events);
  expect(replies[1].reasoning_details).toEqual([{ type: "reasoning.text", index: 0, text: "ab", signature: "S" }]);
  expect(body.messages.at(-1).content).toEqual([{ type: "text", text: "out", cache_control: { type: "ephemeral" } }]);
  expect(log[3]).toMatchObject({ content: expect.stringMatching(/^<think>\nab\n/), metadata: { cost: 0.25 } });
});

test("a long request is priced at its tier", () => {
  const cost = (input_tokens) => costOf(specOf("openai/gpt-5.5"), { input_tokens, output_tokens: 1000 });
  expect([cost(200_000), cost(300_000)]).toEqual([1.03, 3.045]);
});

test("a local server is asked for its models", async () => {
  expect(await discoverModels("local", (await connect()).sources)).toEqual(["mock", "other"]);
});
