import { join } from "node:path";
import { expect, test } from "vitest";
import { accountOf } from "../../src/models/account.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { startModelServer } from "../support/model-server.ts";
import { createWorld } from "../support/world.ts";
import { connect, delta, failureOf, resultOf, shell, sourcesOf, user } from "./support.ts";

const wiresOf = (server) => server.requests.map(({ wire }) => wire);

test("a gateway's API and headers come from the user config, and its Claude is asked as Claude", async () => {
  const { model, sandbox } = await createWorld();
  const write = (name, text) => sandbox.write(join(sandbox.places.config, name), text);
  const entry = `[[providers]]\nname = "gw"\nbase_url = "${model.url}"\napi_key = "gw-key"\n`;
  write("config.toml", `${entry}[plugin.segue.providers.gw]\napi = "messages"\nheaders = { X-Team = "blue" }\n`);
  write("config.local.toml", '[plugin.segue.providers.gw.headers]\nAuthorization = "Basic abc"\n');
  const run = () => sandbox.run("segue", ["-n", "-m", "gw/anthropic/claude-sonnet-5.6", "hi"]);
  expect((await run()).stdout).toContain("Echo: hi");
  expect(model.requests).toMatchObject([
    {
      path: "/v1/messages",
      headers: { "x-api-key": "gw-key", "x-team": "blue", authorization: "Basic abc" },
      body: { model: "anthropic/claude-sonnet-5.6", max_tokens: 64_000, thinking: { type: "adaptive" } },
    },
  ]);

  write("config.local.toml", '[plugin.segue.providers.gw]\napi = "completions"\n');
  expect((await run()).stderr).toContain("plugin.segue.providers.gw.api must be one of chat, responses, messages");
});

test("a header that cannot be sent is named, and one that an error repeats is hidden", async () => {
  const withHeader = (value) => connect({}, { lab: { headers: { "x-auth": value } } });
  const unfit = await withHeader("a\r\nb: c");
  expect(() => unfit.ask("lab/x")).toThrow(/"x-auth" in \[plugin.segue.providers.lab\]/);
  const { ask, server } = await withHeader("a-long-secret-value");
  server.reply({ status: 400, body: { error: "bad a-long-secret-value" } });
  expect((await failureOf(ask("lab/x"))).message).toMatch(/bad \[key\]\.$/);
});

test.each(["openai", "lab/gpt-6.2-sol"])(
  "%s moves to Responses when chat completions refuse its tools, and stays there",
  async (model) => {
    const { ask, server } = await connect();
    await ask(model, [user("hi"), (await ask(model)).message, user("more")]);
    expect(wiresOf(server)).toEqual(["chat", "responses", "responses"]);
  },
);

test("a gateway with no Responses route gets chat completions, and one with neither is asked each once", async () => {
  const { ask, server } = await connect();
  server.reply({ status: 404 }, "Fine", { status: 404 }, { status: 404 });
  expect((await ask("xai")).message.content).toBe("Fine");
  expect((await failureOf(ask("xai"))).kind).toBe("notFound");
  expect(wiresOf(server)).toEqual(["responses", "chat", "responses", "chat"]);
});

test("an API that the user has set is kept to, and the error names the setting", async () => {
  const { ask, server } = await connect({}, { openai: { api: "chat" } });
  expect((await failureOf(ask("openai"))).message).toContain('api = "responses" under [plugin.segue.providers.openai]');
  expect(wiresOf(server)).toEqual(["chat"]);
});

test.each([
  ["", "gpt-6.2-sol", "/openai/v1/responses"],
  ["/openai/v1/", "prod", "/openai/v1/chat/completions"],
  ["/openai/deployments/prod/chat/completions?api-version=2025-01-01", "prod", "/openai/v1/chat/completions"],
])("Azure, with an endpoint that ends in '%s', asks for %s at %s", async (ending, model, path) => {
  const server = await startModelServer();
  const { ask } = await connect({ AZURE_OPENAI_ENDPOINT: server.url + ending, AZURE_OPENAI_API_KEY: "az" });
  await ask(`azure/${model}`);
  expect(server.requests).toMatchObject([{ path, headers: { "api-key": "az" }, body: { model } }]);
});

test.each([
  [{ ANTHROPIC_API_KEY: "" }, ["Bearer token", undefined]],
  [{ ANTHROPIC_API_KEY: "key" }, [undefined, "key"]],
])("ANTHROPIC_AUTH_TOKEN with %j", async (env, sent) => {
  const { ask, server } = await connect({ ANTHROPIC_AUTH_TOKEN: "token", ...env });
  await ask("anthropic");
  expect([server.requests[0].headers.authorization, server.requests[0].headers["x-api-key"]]).toEqual(sent);
});

test("LLM_PROXY_URL gets gptme's paths, names and key, and the key goes nowhere else", async () => {
  const proxy = await startModelServer();
  const { ask, server } = await connect({ LLM_PROXY_URL: `${proxy.url}/llm/`, LLM_PROXY_API_KEY: "proxy" });
  for (const model of ["anthropic", "openai/gpt-5", "requesty/a/b", "local/x"]) await ask(model);
  expect(
    proxy.requests.map(({ path, body, headers }) => [path, body.model, headers["x-api-key"] ?? headers.authorization]),
  ).toEqual([
    ["/llm/v1/messages", "anthropic/claude-sonnet-4-6", "proxy"],
    ["/llm/messages/chat/completions", "openai/gpt-5", "Bearer proxy"],
    ["/llm/messages/chat/completions", "requesty/a/b", "Bearer proxy"],
  ]);
  expect(server.requests[0].headers.authorization).toBe("Bearer dummy-openai-key");
  expect(() => resolveModel("openai", sourcesOf({ LLM_PROXY_API_KEY: "proxy" }))).toThrow("OPENAI_API_KEY");
});

test.each(["mistral", "moonshot", "nvidia", "requesty", "local"])(
  "an entry named %s reads the key of that name",
  (name) => {
    const sources = sourcesOf({ [`${name.toUpperCase()}_API_KEY`]: "mine" }, [{ name, baseUrl: "http://a" }]);
    expect(accountOf(name, sources).key).toBe("mine");
  },
);

test("xAI is asked over Responses, under the conversation's name", async () => {
  const { ask, server } = await connect();
  await ask("xai");
  expect(server.requests).toMatchObject([
    { wire: "responses", headers: { "x-grok-conv-id": "c" }, body: { prompt_cache_key: "c", store: false } },
  ]);
});

test("Mistral's chunks are reasoning and go back as they came, in a history that it takes", async () => {
  const { ask, server, lastBody } = await connect();
  const thinking = (text) => ({ type: "thinking", thinking: [{ type: "text", text }] });
  const call = { id: "call_of_another_shape", function: { name: "shell", arguments: "{}" } };
  const chunks = [[thinking("a")], [thinking("b"), { type: "text", text: "Hi" }], "!"];
  server.reply({
    events: [...chunks.map((content) => delta({ content })), delta({ tool_calls: [call] }, "tool_calls")],
  });
  const { message, calls } = await ask("mistral");
  expect(message.content).toMatch(/^<think>\nab\n<\/think>\s*Hi!/);

  await ask("mistral", [user("hi"), message, resultOf(calls[0], "out"), user("and then")]);
  expect(lastBody().stream_options).toBeUndefined();
  expect(lastBody().messages.slice(1)).toMatchObject([
    {
      content: [thinking("ab"), { type: "text", text: "Hi!" }],
      tool_calls: [{ id: expect.stringMatching(/^[a-z\d]{9}$/i) }],
    },
    { role: "tool" },
    { role: "assistant" },
    { role: "user" },
  ]);
});

test.each([
  [true, 2.25],
  [false, 0.25],
])("OpenRouter's upstream cost, with is_byok %s, makes $%d", async (is_byok, cost) => {
  const { ask, server } = await connect();
  const usage = { prompt_tokens: 9, cost: 0.25, is_byok, cost_details: { upstream_inference_cost: 2 } };
  server.reply({ events: [delta({ content: "Hi" }, "stop"), { choices: [], usage }, "[DONE]"] });
  expect((await ask("openrouter")).message.metadata.cost).toBe(cost);
});

test("Claude streams tool input eagerly, unless a gateway refuses that", async () => {
  const { ask, server } = await connect();
  const error = { message: "tools.0.custom.eager_input_streaming: Extra inputs are not permitted" };
  server.reply({ status: 400, body: { error } }, { calls: [shell("ls")] });
  await ask("anthropic", [user("hi"), (await ask("anthropic")).message]);
  expect(server.requests.map(({ body }) => body.tools[0].eager_input_streaming)).toEqual([true, undefined, undefined]);
});

test.each(["anthropic/claude-opus-5-6", "anthropic/claude-sonnet-9", "openrouter/anthropic/claude-sonnet-9.1"])(
  "%s at effort none thinks a little, and gets no temperature",
  async (model) => {
    const { ask, lastBody } = await connect();
    await ask(model, [user("hi")], { effort: "none", temperature: 0.5 });
    const { output_config, reasoning, temperature } = lastBody();
    expect([output_config ?? reasoning, temperature]).toEqual([{ effort: "low" }, undefined]);
  },
);
