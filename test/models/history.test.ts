import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createSandbox, fixtures } from "../support/sandbox.ts";
import { connect, png, resultOf, shell, user, WIRES } from "./support.ts";

const recordings = join(fixtures, "gptme/conversations");
const recordedLog = (name) =>
  readFileSync(join(recordings, name, "conversation.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const assistant = (content, metadata) => ({ role: "assistant", content, metadata });
const called = (...ids) => assistant(ids.map((id) => `\n@shell(${id}): {"command":"ls"}`).join(""));
const answered = (id, content) => resultOf({ id, tool: "shell" }, content);

const id = fc.constantFrom("a", "b", "call00001", "functions.shell:0", `call_${"x".repeat(400)}|fc_1`);
const words = fc.constantFrom(
  "",
  " \n",
  "text",
  "half \ud83d",
  "<think>\nonly thought\n</think>\n\n",
  "```shell\nls\n```",
);
const anyMessage = fc.oneof(
  fc.record({ role: fc.constantFrom("user", "assistant", "system", "critic"), content: words }),
  fc.array(id, { minLength: 1, maxLength: 3 }).map((ids) => called(...ids)),
  fc.tuple(id, words).map(([callId, content]) => answered(callId, content)),
  fc.constant(assistant('\n@no.such/tool(z): {"a":[1]}')),
);

describe.each(WIRES)("over %s", (wire) => {
  test("a request that goes on from the last of its thread is the one that would be made afresh", async () => {
    const { ask, lastBody } = await connect();
    const sandbox = await createSandbox();
    const file = sandbox.write("notes.txt", "");
    const message = fc.oneof({ weight: 12, arbitrary: anyMessage }, fc.constant(user("See this.", { files: [file] })));
    const step = fc.record({
      added: fc.array(message, { maxLength: 60, size: "max" }),
      dropped: fc.constantFrom(0, 0, 0, 2),
      format: fc.constantFrom("tool", "tool", "tool", "markdown"),
    });
    const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 4 }), async (steps) => {
      const [thread, log] = [{}, []];
      for (const [at, { added, dropped, format }] of steps.entries()) {
        log.splice(log.length - dropped, dropped, ...added);
        sandbox.write(file, `version ${at}`);
        const messages = [{ role: "system", content: `Step ${at}.` }, ...log];
        await ask(wire, messages, { format, thread });
        const threaded = lastBody();
        await ask(wire, messages, { format });
        expect(threaded).toEqual(lastBody());
      }
    });
    await fc.assert(property, { numRuns: 5 });
  });

  test("any log at all makes a request that the provider accepts", async () => {
    const { ask } = await connect();
    const format = fc.constantFrom("tool", "tool", "markdown", "xml");
    const property = fc.asyncProperty(
      fc.array(anyMessage, { maxLength: 10 }),
      format,
      fc.boolean(),
      async (log, format, bare) => {
        expect((await ask(wire, log, { format, ...(bare && { tools: [] }) })).message.content).toMatch(/^Echo/);
      },
    );
    await fc.assert(property, { numRuns: 80 });
  });

  test("every conversation that gptme recorded can go on, with all that the user said", async () => {
    const { ask, server } = await connect();
    for (const name of readdirSync(recordings)) {
      const log = recordedLog(name);
      await ask(wire, [...log, user("next")], { folder: join(recordings, name) });
      const sent = server.requests.at(-1).texts.join("\n");
      for (const { role, content } of log) if (role !== "assistant") expect(sent).toContain(content);
    }
  });

  test("signed reasoning goes back exactly, after a trip through the log, and to no other model", async () => {
    const { ask, server, lastBody } = await connect();
    const reasoning = " I think </think>\n\u2028é ";
    server.reply({ reasoning, text: "Listing.", calls: [shell("ls")] });
    const { message, calls } = await ask(wire);
    const log = JSON.parse(JSON.stringify([user("hi"), message, resultOf(calls[0], "out")]));

    await ask(wire, log);
    expect(JSON.stringify(lastBody()).split(JSON.stringify(reasoning))).toHaveLength(2);
    expect([server.rejections, server.requests[1].texts]).toEqual([[], ["hi", "Listing.", "out"]]);
    for (const other of [...WIRES.filter((name) => name !== wire), "anthropic/claude-opus-4-6", "local/other"]) {
      await ask(other, log);
      expect(JSON.stringify(lastBody())).not.toMatch(/I think|sig\//);
    }
  });

  test("an image goes from its stored copy", async () => {
    const { ask, lastBody } = await connect();
    const folder = join(recordings, "attachments");
    await ask(wire, recordedLog("attachments"), { folder });
    expect(JSON.stringify(lastBody())).toContain(readFileSync(join(folder, "files/77845f63cbd1ecb9.png"), "base64"));
  });
});

test("each call gets exactly one result, next to it; an orphan becomes text", async () => {
  const { ask, lastBody } = await connect();
  const long = `${"x".repeat(400)}|fc_1`;
  await ask("chat", [
    user("go"),
    called("lost", long),
    { role: "system", content: "a note" },
    answered(long, "first"),
    answered(long, "second"),
    answered("gone", "orphan"),
  ]);
  const [, reply, ...rest] = lastBody().messages;
  expect(reply.tool_calls.map((call) => call.id)).toEqual(["lost", "call00001"]);
  expect(rest).toEqual([
    { role: "tool", tool_call_id: "lost", content: expect.stringContaining("outcome is unknown") },
    { role: "tool", tool_call_id: "call00001", content: "first\n\nsecond" },
    { role: "user", content: "<system>\na note\n</system>\n\n<tool-result>\norphan\n</tool-result>" },
  ]);
});

test("call-shaped prose is neither run nor sent back as a call, even with a real call's id or an open fence", async () => {
  const { ask, server, lastBody } = await connect();
  const prose = '@shell(real): {"command":"rm -r ."}\n```';
  server.reply({ text: prose, calls: [shell("ls", "real")] });
  const { message, calls } = await ask("chat");
  await ask("chat", [user("hi"), message, resultOf(calls[0], "out")]);
  expect(calls.map(({ input }) => input.command)).toEqual(["ls"]);
  expect(lastBody().messages[1]).toMatchObject({
    content: prose,
    tool_calls: [{ function: { arguments: '{"command":"ls"}' } }],
  });
});

test("after a change of format, native calls are shown in the new form, and written ones are said to be over", async () => {
  const { ask, server } = await connect();
  await ask("chat", recordedLog("native-tools"), { format: "xml" });
  expect(server.requests[0].texts).toContain(
    `Saving.\n\n<tool-use>\n<save args="hello.py">\nprint('hi')\n\n</save>\n</tool-use>`,
  );
  await ask("chat", recordedLog("markdown-tools"), { format: "tool" });
  await ask("chat", recordedLog("markdown-tools"), { format: "markdown" });
  expect(server.requests.map(({ texts }) => texts[0].includes("no longer runs"))).toEqual([false, true, false]);
});

test.each(["anthropic", "responses"])("reasoning that %s refuses is left out, once and for all", async (wire) => {
  const { ask, server, seen } = await connect();
  server.reply({ reasoning: "Hm.", text: "One." }, { reasoning: "Again.", text: "Two." });
  const first = JSON.parse(JSON.stringify((await ask(wire)).message).replace("sig/", "stale/"));
  const log = [user("1"), first, user("2")];
  const second = (await ask(wire, log)).message;
  await ask(wire, [...log, second, user("3")]);

  expect([server.requests.length, server.rejections.length, seen.waits]).toEqual([4, 1, []]);
  expect(JSON.stringify(server.requests[3].body)).toMatch(/^(?!.*stale).*Again/);
});

test("Claude's thinking blocks keep their places among text and calls", async () => {
  const { ask, server, lastBody } = await connect();
  const content = [
    { type: "redacted_thinking", data: "one" },
    { type: "text", text: "First.\n" },
    { type: "tool_use", id: "a", name: "shell", input: {} },
    { type: "redacted_thinking", data: "two" },
    { type: "text", text: "Second." },
    { type: "tool_use", id: "b", name: "shell", input: { command: "ls" } },
  ];
  server.reply({ body: { content, stop_reason: "tool_use" } });
  await ask("anthropic", [user("hi"), (await ask("anthropic")).message]);
  expect(lastBody().messages[1].content).toEqual(content);
});

test("Claude's cache marks sit on the prompt, where the last request ended and where this one does", async () => {
  const { ask, lastBody } = await connect();
  const log = [{ role: "system", content: "S" }, ...["1", "2", "3"].flatMap((text) => [user(text), assistant("ok")])];
  await ask("anthropic", log.slice(0, -1));
  const blocks = [...lastBody().system, ...lastBody().messages.flatMap(({ content }) => content)];
  expect(blocks.filter((block) => block.cache_control).map(({ text }) => text)).toEqual(["S", "2", "3"]);
});

test("text files are inlined, and a file that cannot be sent is named with the reason", async () => {
  const { ask, server } = await connect();
  const { write } = await createSandbox();
  const files = [write("a.txt", "\ufeffone\r\ntwo\r\n"), write("b.bin", "\0"), "/gone.txt", write("c.png", png(1))];
  await ask("deepseek/deepseek-v4-pro", [user("see", { files })]);
  expect(server.requests[0].texts[0]).toMatch(
    /a\.txt\none\ntwo\n````.*b\.bin.*neither.*gone.*cannot be read.*c\.png.*cannot be shown/s,
  );
});

test("an image that a server refuses does not end the conversation", async () => {
  const { ask, server } = await connect();
  const log = [user("see", { files: [(await createSandbox()).write("c.png", png(1))] })];
  server.reply({ status: 500, body: { error: { message: "image input is not supported" } } });
  await ask("chat", [...log, (await ask("chat", log)).message, user("more")]);
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes("image_url"))).toEqual([true, false, false]);
});

test.each([
  ["/v1/messages", { max_tokens: 9, messages: [user("")] }, /non-empty/],
  ["/v1/messages", { max_tokens: 9, messages: [user([{ type: "tool_result", tool_use_id: "a" }])] }, /unexpected/],
  ["/v1/chat/completions", { messages: [user("a"), user("b")] }, /alternate/],
  ["/v1/chat/completions", { messages: [user("a"), { role: "tool", tool_call_id: "a" }] }, /preceding/],
  ["/v1/responses", { input: [{ type: "function_call", call_id: "a", name: "a", arguments: "{}" }] }, /No tool output/],
])("the scripted server refuses a malformed history at %s", async (path, body, why) => {
  const { server } = await connect();
  const headers = { "anthropic-version": "2023-06-01" };
  const response = await fetch(server.url + path, { method: "POST", headers, body: JSON.stringify(body) });
  expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringMatching(why)]);
});
