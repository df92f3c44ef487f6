import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { attach, command, converse, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, said, shellCall, untilFile } from "../support/world.ts";

const answer = async (view, reply) =>
  view.request("approval/answer", { id: (await nextApproval(view)).id, answer: reply });
const toolResults = (request) => request.body.messages.filter(({ role }) => role === "tool");

test.each(["tool", "markdown", "xml"])(
  "with the default tools as %s, the first request is under 6 KB",
  async (toolFormat) => {
    const { model, sandbox } = await createWorld();
    await converse(await attach(sandbox, "c", { settings: { toolFormat } }), "hi");
    expect(Buffer.byteLength(JSON.stringify(model.requests[0].body))).toBeLessThan(6000);
    expect(JSON.stringify(model.requests[0].body)).toContain("browser");
  },
);

test("a declined call does not run and the model hears why; an edited one runs as edited", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("touch declined"), shellCall("touch proposed"), "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await answer(view, { kind: "no", reason: "not that" });
  await answer(view, { kind: "edit", text: "touch edited" });
  await ended;

  expect(["declined", "proposed", "edited"].filter((file) => existsSync(join(sandbox.workspace, file)))).toEqual([
    "edited",
  ]);
  expect(toolResults(model.requests[2]).map(({ content }) => content)).toEqual([
    "Declined by user: not that",
    expect.stringContaining("touch edited"),
  ]);
});

test("always covers later calls with that prefix but nothing chained to it, until it is taken back", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(
    shellCall("mkdir -p a"),
    shellCall("mkdir -p b"),
    shellCall("mkdir -p c; rm -r b"),
    "Done.",
    shellCall("mkdir -p d"),
  );
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await answer(view, { kind: "always" });
  expect((await nextApproval(view)).preview.text).toBe("mkdir -p c; rm -r b");
  await answer(view, { kind: "no" });
  await ended;
  expect(await command(view, "/approvals")).toMatch(/1 +shell mkdir/);

  await command(view, "/approvals revoke 1");
  await view.submit("again");
  expect((await nextApproval(view)).preview.text).toBe("mkdir -p d");
});

test("a call to no tool, or with wrong input, gets an error result with its id, and the turn goes on", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(
    {
      calls: [
        { name: "no_such_tool", input: {}, id: "one" },
        { name: "save", input: { path: 5 }, id: "two" },
      ],
    },
    "Sorry.",
  );
  expect(await converse(await attach(sandbox, "c"), "go")).toEqual({ kind: "done" });
  expect(toolResults(model.requests[1])).toMatchObject([
    { tool_call_id: "one", content: expect.stringContaining("no tool named no_such_tool") },
    { tool_call_id: "two", content: expect.stringMatching(/^Error/) },
  ]);
});

test("queued prompts can be edited, dropped or sent in at the next step", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall(untilFile("go")), "Steered.");
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await view.submit("first");
  await expect.poll(() => view.state.running).not.toEqual([]);
  for (const id of ["later", "dropped", "steering"]) await view.submit(id, { id });
  await view.request("queue/edit", { prompt: { id: "later", revision: 0 }, text: "later, edited" });
  await command(view, "/queue drop 2");
  await command(view, "/queue steer");
  sandbox.write("go", "");

  await expect
    .poll(() => said(sandbox.log("c")).slice(3))
    .toEqual(["user: steering", "assistant: Steered.", "user: later, edited", "assistant: Echo: later, edited"]);
});

test("an interrupt answers every call of the step and holds the queue, and a new prompt goes ahead of it", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ calls: [...shellCall("echo begun; sleep 600").calls, ...shellCall("touch never").calls] });
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const ended = converse(view, "first");
  await expect.poll(() => view.state.running[0]?.output).toContain("begun");
  await view.submit("held");
  await view.interrupt();
  expect(await ended).toEqual({ kind: "interrupted" });

  await converse(view, "ahead");
  expect(toolResults(model.requests[1])).toHaveLength(2);
  expect([promptsIn(sandbox.log("c")), view.state.queue.held]).toEqual([["first", "ahead"], true]);
  expect(existsSync(join(sandbox.workspace, "never"))).toBe(false);
});

test("a retry's countdown is state, and can be interrupted", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ status: 429, headers: { "retry-after": "50" } });
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await expect.poll(() => view.state.turn?.retry?.at - view.state.turn?.startedAt).toBeGreaterThanOrEqual(50_000);
  await view.interrupt();
  expect([await ended, model.requests.length]).toEqual([{ kind: "interrupted" }, 1]);
});

test("a refused key gives one message, and /retry sends the kept prompt", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ status: 401 });
  const view = await attach(sandbox, "c");
  await converse(view, "kept");
  expect(view.state.notices).toMatchObject([{ level: "error", text: expect.stringContaining("/retry") }]);
  await view.submit("/retry");
  await expect.poll(() => said(sandbox.log("c"))).toEqual(["user: kept", "assistant: Echo: kept"]);
});

test("the title comes from one non-streaming request after the first turn", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "one");
  await converse(view, "two");
  await expect.poll(() => view.state.settings.title).toBe("Mock title");
  expect(model.titleRequests.map(({ body }) => body.stream ?? false)).toEqual([false]);
  expect(readFileSync(join(sandbox.folder("c"), "config.toml"), "utf8")).toContain('name = "Mock title"');
});

test("each request begins with the whole of the one before, so that a provider can cache it", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("AGENTS.md", "Use tabs.");
  const view = await attach(sandbox, "c");
  await converse(view, "one");
  await converse(view, "two");
  const [first, second] = model.requests.map(({ body }) => body.messages);
  expect(first[0].content).toContain("Use tabs.");
  expect(second.slice(0, first.length)).toEqual(first);
});

test("a conversation that gptme began keeps its opening, and user and model are told which tools Segue lacks", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.recorded("server-created-minimal");
  const view = await attach(sandbox, "server-created-minimal", { settings: { workspace: sandbox.workspace } });
  await converse(view, "hi");
  expect(noticesOf(view)).toMatch(/lacks.*vision/);
  expect(model.requests[0].texts.join("\n")).toMatch(/^You are a test agent\.[\s\S]*not available.*vision/);
});

test("only the newest of gptme's prompt generations is sent, and hidden messages are", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.recorded("hidden-pinned");
  await converse(await attach(sandbox, "hidden-pinned", { settings: { workspace: sandbox.workspace } }), "hi");
  const text = model.requests[0].texts.join("\n");
  expect([text.split("You are a test agent.").length - 1, text.includes("Noted.")]).toEqual([1, true]);
});

test("a prompt sent while an interrupted turn winds down runs, and is not held", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall(untilFile("never")));
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await view.submit("go");
  await expect.poll(() => view.state.running).not.toEqual([]);
  const [, ending] = await Promise.all([view.interrupt(), converse(view, "instead")]);
  expect(ending).toEqual({ kind: "done" });
});

test("a change that waits for the turn gives way to a later one", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["a", held] });
  const view = await attach(sandbox, "c");
  await view.submit("go");
  await attach(sandbox, "c", { settings: { model: "local/other", approvalMode: "auto" } });
  await view.submit("/approvals ask");
  await view.submit("/model local/mock");
  held.open();
  await converse(view, "next");
  expect([view.state.permissions.mode, view.state.settings.model]).toEqual(["ask", "local/mock"]);
});

test.each([
  ["an empty reply", { text: "" }, /empty reply\. Tried 3 times/],
  [
    "a malformed call",
    { events: [{ choices: [{ delta: {}, finish_reason: "MALFORMED_FUNCTION_CALL" }] }] },
    /MALFORMED_FUNCTION_CALL\. Tried 3 times/,
  ],
  ["a call that cannot run", { calls: [{ name: "save", input: "{oops" }] }, /cannot run, 4 times/],
])("%s after a result is asked for again, and then ends a script with a named error", async (_what, step, message) => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("echo once >> ran"), ...Array(4).fill(step));
  expect(await sandbox.run("segue", ["-n", "go"])).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(readFileSync(join(sandbox.workspace, "ran"), "utf8")).toBe("once\n");
});
