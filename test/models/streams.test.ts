import { describe, expect, test } from "vitest";
import { callsOf } from "../../src/protocol/calls/split.ts";
import { gate } from "../support/model-server.ts";
import { connect, delta, failureOf, shell, user, WIRES } from "./support.ts";

const call = (fields, name, input) => ({ ...fields, function: { name, arguments: input } });
const calling = (...tool_calls) => delta({ tool_calls });

describe.each(WIRES)("over %s", (wire) => {
  test.each([true, false])("a reply is logged in gptme's form, with its usage (streamed: %s)", async (stream) => {
    const { ask, server, seen } = await connect();
    const usage = { input: 100, output: 20, cached: 1000 };
    server.reply({ reasoning: "Hm.", text: ["Two ", "calls."], calls: [shell("a", "one"), shell("b", "two")], usage });
    const { message, calls } = await ask(wire, [user("hi")], { stream });

    const text = 'Two calls.\n@shell(one): {"command":"a"}\n@shell(two): {"command":"b"}';
    expect([server.requests[0].wire, server.requests[0].body.stream]).toEqual([wire, stream]);
    expect(message.content).toBe(`<think>\nHm.\n</think>\n\n${text}`);
    expect(seen).toMatchObject({ text, reasoning: "Hm." });
    expect(calls.map(({ id, input }) => [id, input.command])).toEqual([
      ["one", "a"],
      ["two", "b"],
    ]);
    expect(message.metadata.usage).toEqual({ input_tokens: 100, output_tokens: 20, cache_read_tokens: 1000 });
    expect(message.metadata.cost).toBe({ anthropic: 0.0009, responses: 0.00063, chat: undefined }[wire]);
  });

  test("an interrupt keeps the text, closes the connection, and leaves nothing to send as signed", async () => {
    const { ask, server, seen, lastBody } = await connect();
    server.reply({ reasoning: "Hm.", text: ["So far", gate()], calls: [shell("ls")] });
    const stop = new AbortController();
    const reply = ask(wire, [user("hi")], { signal: stop.signal });
    await expect.poll(() => seen.text).toBe("So far");
    stop.abort();
    const { message, calls } = await reply;
    await server.requests[0].closed;

    expect([message.content, calls]).toEqual(["<think>\nHm.\n</think>\n\nSo far [INTERRUPTED]", []]);
    await ask(wire, [user("hi"), message, user("on")]);
    expect(JSON.stringify(lastBody())).not.toContain("Hm.");
  });

  test("a stream that is cut is a named failure: its text is kept and its call does not run", async () => {
    const { ask, server } = await connect();
    server.reply({ text: "Kept", calls: [shell("ls")], cut: true });
    expect(await failureOf(ask(wire, [user("hi")], { retries: 0 }))).toMatchObject({
      message: expect.stringContaining("broke off"),
      partial: { content: "Kept [INTERRUPTED]", metadata: { segue: { cut: "failed", calls: [] } } },
    });
  });

  test("at the output limit no call runs, and the model is told", async () => {
    const { ask, server } = await connect();
    server.reply({ text: "Saving", calls: [{ name: "save", input: '{"path":"a","cont' }], truncated: true });
    expect(await ask(wire)).toMatchObject({ calls: [], truncated: true, problem: expect.stringContaining("limit") });
  });

  test("a model that writes on after its call is stopped", async () => {
    const { ask, server } = await connect();
    server.reply({ reasoning: "Hm.", text: ["```shell\nls\n```\n", "\nIt printed:\n", gate()] });
    const { message, calls } = await ask(wire, [user("hi")], { format: "markdown" });
    await server.requests[0].closed;
    expect([message.content, calls.length]).toEqual(["<think>\nHm.\n</think>\n\n```shell\nls\n```", 1]);
  });
});

test.each([
  [
    "no index, and an ending of stop",
    [calling(call({ id: "a" }, "shell", '{"n"')), calling(call({}, undefined, ":1}"))],
    [1],
  ],
  ["an object for arguments and no id", [calling(call({}, "shell", { n: 1 }), call({}, "shell", { n: 2 }))], [1, 2]],
  [
    "one index for all",
    [
      calling(call({ index: 0, id: "a" }, "shell", '{"n":1}')),
      calling(call({ index: 0, id: "b" }, "shell", '{"n":2}')),
    ],
    [1, 2],
  ],
  [
    "one id for all",
    [calling(call({ index: 0, id: "a" }, "shell", '{"n":1}'), call({ index: 1, id: "a" }, "shell", '{"n":2}'))],
    [1, 2],
  ],
  [
    "the name on every piece",
    ['{"n"', ":1", "}", ""].map((piece) => calling(call({ index: 0, id: "a" }, "shell", piece))),
    [1],
  ],
  [
    "the name last",
    [calling(call({ index: 0, id: "a" }, "", '{"n":1}')), calling(call({ index: 0 }, "shell", ""))],
    [1],
  ],
  ["arguments encoded twice", [calling(call({ id: "a (b)" }, "shell", JSON.stringify('{"n":1}')))], [1]],
  [
    "interleaved pieces",
    [
      calling(call({ index: 0 }, "shell", '{"n":'), call({ index: 1 }, "shell", '{"n":')),
      calling(call({ index: 1 }, null, "2}"), call({ index: 0 }, null, "1}")),
    ],
    [1, 2],
  ],
])("calls with %s run", async (_shape, events, numbers) => {
  const { ask, server } = await connect();
  server.reply({ events: [...events, delta({ content: null, tool_calls: null }, "stop")] });
  const { calls } = await ask("chat");
  expect(calls.map(({ tool, input }) => [tool, input.n])).toEqual(numbers.map((n) => ["shell", n]));
  expect(new Set(calls.map(({ id }) => /^\w+$/.exec(id)[0])).size).toBe(numbers.length);
});

test.each([
  ["an error object", [{ error: { message: "Upstream died" } }, "[DONE]"], /Upstream died/],
  ["a bare end of file", [], /broke off/],
  ["half an event", ['{"choices":[{"del'], /broke off/],
  ["an event of another shape", [delta({ tool_calls: 5 })], /not a model's reply/],
  ["a content filter", [delta({}, "content_filter")], /refused to answer: content_filter/],
  ["an unknown reason", [delta({}, "abort"), "[DONE]"], /ended the reply early: abort/],
])("half a call and then %s is a named failure that keeps the text", async (_what, ending, why) => {
  const { ask, server } = await connect();
  server.reply({ events: [delta({ content: "Kept" }), calling(call({ id: "a" }, "shell", '{"comm')), ...ending] });
  expect(await failureOf(ask("chat", [user("hi")], { retries: 0 }))).toMatchObject({
    message: expect.stringMatching(why),
    partial: { content: "Kept [INTERRUPTED]" },
  });
});

test("a call whose input is not JSON does not run, and the model is told; the others run", async () => {
  const { ask, server } = await connect();
  server.reply({ calls: [{ name: "save", input: "{oops" }, shell("ls")] });
  expect(await ask("chat")).toMatchObject({ calls: [{ tool: "shell" }], problem: expect.stringContaining("save") });
});

test("inline reasoning streams as reasoning, and is not sent back", async () => {
  const { ask, server, seen } = await connect();
  server.reply({ text: [..."<think>\na < b\n</think>\n\nYes"] });
  const { message } = await ask("chat");
  expect([seen.reasoning.trim(), seen.text, message.content]).toEqual([
    "a < b",
    "Yes",
    "<think>\na < b\n</think>\n\nYes",
  ]);
  await ask("chat", [user("hi"), message, user("on")]);
  expect(server.requests[1].texts).toEqual(["hi", "Yes", "on"]);
});

test.each([
  ["a whole reply to a streamed request", { body: { choices: [{ message: { content: "Hi" } }] } }],
  [
    "a mislabelled stream with comments, CRLF and no last blank line",
    { body: `: wait\r\n\r\ndata:${JSON.stringify(delta({ content: "Hi" }))}\r\n\r\ndata: [DONE]` },
  ],
  ["a stream that stays open after its ending", { events: [delta({ content: "Hi" }, "stop"), gate()] }],
])("%s is read", async (_what, step) => {
  const { ask, server } = await connect();
  server.reply(step);
  expect((await ask("chat")).message.content).toBe("Hi");
});

test("a reply with no end is stopped at the limit", async () => {
  const { ask, server } = await connect();
  server.reply({ text: [...Array(9).fill("x".repeat(2 ** 20)), gate()] });
  expect((await failureOf(ask("chat"))).message).toContain("limit of 8 MB");
});

test.each(["markdown", "xml"])("in %s, a function call that the server sends anyway is written out", async (format) => {
  const { ask, server } = await connect();
  server.reply({ text: "Looking.", calls: [shell("ls -l")] });
  const { message, calls, problem } = await ask("chat", [user("hi")], { format });
  expect([calls, problem]).toMatchObject([[{ form: "text", tool: "shell", body: "ls -l" }], undefined]);
  expect(callsOf(message, { toolFormat: format, tools: [] })).toEqual(calls);
});
