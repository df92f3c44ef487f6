import { expect, test } from "vitest";
import { attach, converse, editMessage, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";

const isSummaryRequest = ({ texts }) => texts.join().includes("Summarise this conversation");
const sizeOf = ({ texts }) => texts.join("").length;

test("context use is reported by part, with the largest item named", async () => {
  const { model, sandbox } = await createWorld({ GPTME_CONTEXT_LENGTH: "50000" });
  sandbox.write("AGENTS.md", "rule ".repeat(200));
  model.reply(shellCall("seq 1 1500"), "Done.");
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await converse(view, "go");
  const [{ context }] = (await view.submit("/context")).output;

  expect(context).toMatchObject({ window: 50_000, compactAt: 40_000, measured: false });
  expect(Math.min(...Object.values(context.parts))).toBeGreaterThan(0);
  expect(Object.values(context.parts).reduce((a, b) => a + b)).toBe(context.used);
  expect(context.largest[0]).toMatchObject({ part: "toolOutput", label: "shell seq 1 1500" });
});

test("a long turn is compacted near the limit with calls and results kept together, and the log keeps everything", async () => {
  const { model, sandbox } = await createWorld({ GPTME_CONTEXT_LENGTH: "6000" });
  let step = 0;
  model.reply(
    ...Array(30).fill((request) =>
      isSummaryRequest(request) ? "THE SUMMARY" : step++ < 12 ? shellCall(`seq 1000 1400 # ${step}`) : "Done.",
    ),
  );
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  expect(await converse(view, "the one task")).toEqual({ kind: "done" });

  expect(model.requests.some(isSummaryRequest)).toBe(true);
  expect(Math.max(...model.requests.map(sizeOf))).toBeLessThan(6000 * 4);
  const last = model.requests.at(-1);
  expect(last.texts.join("\n")).toMatch(/THE SUMMARY[\s\S]*the one task/);
  const calls = last.body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(last.body.messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(calls);
  expect(sandbox.log("c").filter(({ call_id }) => call_id)).toHaveLength(12);
});

test("an overflow error from the provider is met by compacting and asking again", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, `old ${"words ".repeat(2000)}`);
  const error = { message: "This model's maximum context length is 8192 tokens.", code: "context_length_exceeded" };
  model.reply({ status: 400, body: { error } }, "THE SUMMARY", "Fits now.");

  expect(await converse(view, "new")).toEqual({ kind: "done" });
  const [refused, , retried] = model.requests.slice(1);
  expect(sizeOf(retried)).toBeLessThan(sizeOf(refused) / 4);
  expect(retried.texts.at(-1)).toMatch(/new$/);
});

test("/compact outlasts the host, and /undo past it brings the messages back", async () => {
  const { model, sandbox } = await createWorld();
  const first = await attach(sandbox, "c");
  await converse(first, `EARLY ${"words ".repeat(500)}`);
  await converse(first, "recent");
  model.reply("THE SUMMARY");
  await converse(first, "/compact");
  expect(noticesOf(first)).toContain("Compacted 2 earlier messages");
  await first.submit("/exit");
  first.close();

  const second = await attach(sandbox, "c");
  await converse(second, "next");
  expect(model.requests.at(-1).texts.join()).toMatch(/^(?!.*EARLY).*THE SUMMARY.*recent.*next/s);
  await second.submit("/undo 3");
  await converse(second, "again");
  expect(model.requests.at(-1).texts.join()).toMatch(/^(?!.*THE SUMMARY).*EARLY/s);
  expect(promptsIn(sandbox.log("c")).slice(1)).toEqual(["recent", "again"]);
});

test("in a small window the model sees each result, and still has its task after several summaries", async () => {
  const { model, sandbox } = await createWorld({ GPTME_CONTEXT_LENGTH: "3000" });
  let step = 0;
  model.reply(
    ...Array(12).fill((request) =>
      isSummaryRequest(request) ? "THE SUMMARY" : step++ < 4 ? shellCall(`seq 1000 1800 # ${step}`) : "Done.",
    ),
  );
  await converse(await attach(sandbox, "c", { settings: { approvalMode: "auto" } }), "the one task");

  const steps = model.requests.slice(1).filter((request) => !isSummaryRequest(request));
  expect(model.requests.filter(isSummaryRequest).length).toBeGreaterThan(1);
  expect(steps.map(({ body, texts }) => [body.messages.at(-1).role, texts.join().includes("the one task")])).toEqual(
    Array(4).fill(["tool", true]),
  );
});

test("an edit voids the provider's count, and a failed /compact does not advise doing the last turn again", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const used = async () => (await view.submit("/context")).output[0].context.used;
  model.reply({ text: "Read.", usage: { input: 30_000, cached: 0, output: 2 } });
  await converse(view, "words ".repeat(20_000));
  expect(await used()).toBeGreaterThanOrEqual(30_000);
  await editMessage(view, 1, "short");
  expect(await used()).toBeLessThan(3000);

  model.reply({ status: 401 });
  expect(await converse(view, "/compact")).toMatchObject({ kind: "failed" });
  expect(noticesOf(view)).not.toContain("/retry");
});

test("a summary is asked for at the end of the cached request, and from a transcript if the model calls a tool", async () => {
  const { model, sandbox } = await createWorld({ MODEL: "anthropic/claude-sonnet-5-5" });
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await converse(view, `EARLY ${"words ".repeat(500)}`);
  await converse(view, "recent");
  model.reply(shellCall("touch ran"), "THE SUMMARY");
  expect(await converse(view, "/compact")).toEqual({ kind: "done" });

  const unmarked = ({ body }) =>
    JSON.parse(JSON.stringify(body, (key, value) => (key === "cache_control" ? undefined : value)));
  const [step, summary] = model.requests.slice(1).map(unmarked);
  expect({ ...summary, messages: summary.messages.slice(0, -2) }).toEqual(step);
  expect(model.requests[2].body.messages.at(-3).content.at(-1)).toHaveProperty("cache_control");
  expect(model.requests[3].body.tools).toBeUndefined();
  expect(sandbox.log("c").at(-1).content).toContain("THE SUMMARY");
  expect(sandbox.log("c").filter(({ call_id }) => call_id)).toEqual([]);
});
