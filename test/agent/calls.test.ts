import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { afterSteering, authorityOf, judge } from "../../src/agent/policy.ts";
import { seenOfQueued } from "../../src/protocol/seen.ts";
import { historyRows } from "../../src/protocol/transcript.ts";
import { BUILTIN_TOOLS } from "../../src/tools/builtin.ts";
import { gate } from "../support/model-server.ts";
import { createToolbox } from "../support/toolbox.ts";
import { attach, converse, nextApproval } from "../support/view.ts";
import { createWorld, shellCall, untilFile } from "../support/world.ts";

const answer = (view, { id }, given) => view.request("approval/answer", { id, answer: given });
const resultsIn = (sandbox) => sandbox.log("c").filter(({ metadata }) => metadata?.segue?.result);

/** A site whose pages come when the test sends them. */
async function serveHeldPages() {
  const waiting = new Map();
  const server = createServer(({ url }, response) =>
    waiting.set(url, () => response.writeHead(200, { "content-type": "text/plain" }).end(`page ${url}`)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { waiting, fetchCall: (path) => ({ name: "browser", input: { url: origin + path } }) };
}

test.each([
  ["a changing call", {}, "ask", {}, { kind: "ask" }],
  ["a harmless call", { harmless: true }, "ask", { autoApprove: 2 }, { kind: "run", spendsAllowance: false }],
  ["a granted call", { isCoveredBy: () => true }, "ask", {}, { kind: "run", spendsAllowance: false }],
  ["any call in auto mode", {}, "auto", {}, { kind: "run", spendsAllowance: false }],
  ["a call within an allowance", {}, "ask", { autoApprove: 1 }, { kind: "run", spendsAllowance: true }],
  ["a script's call with no allowance", {}, "ask", { scripted: true }, { kind: "refuse", reason: expect.any(String) }],
])("the policy judges %s", (_, call, mode, options, verdict) => {
  expect(
    judge({ harmless: false, isCoveredBy: () => false, ...call }, { mode, grants: [] }, authorityOf(options)),
  ).toEqual(verdict);
});

test("a steer ends a counted allowance, and waits for a turn that is approved whole", () => {
  const options = [{ autoApprove: 3 }, { autoApprove: true }, { scripted: true }];
  expect(options.map(authorityOf).map(afterSteering)).toEqual([{ origin: "prompt", allowance: 0 }, null, null]);
});

test("calls that an API client approved by count do not cover a prompt that another view steered in", async () => {
  const { model, sandbox } = await createWorld();
  const [client, person] = [await attach(sandbox, "c", { kind: "api" }), await attach(sandbox, "c")];
  model.reply(shellCall(untilFile("go")), shellCall("touch steered"));
  await client.submit("work", { turn: { autoApprove: 5 } });
  await expect.poll(() => person.state.running).toHaveLength(1);
  await person.submit("and this", { steer: true });
  sandbox.write("go", "");
  expect((await nextApproval(person)).preview.text).toBe("touch steered");
  expect(existsSync(join(sandbox.workspace, "steered"))).toBe(false);
});

test("a script's queued prompt that another view edits is no longer approved", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const held = gate();
  model.reply({ text: ["a", held] }, shellCall("touch x"), "Could not.");
  await view.submit("first");
  const script = sandbox.run("segue", ["-n", "--name", "c", "the script's own"]);
  await expect.poll(() => view.state.queue.prompts).toHaveLength(1);
  await view.request("queue/edit", { prompt: seenOfQueued(view.state.queue.prompts[0]), text: "another's" });
  held.open();
  expect((await script).stdout).toContain("This call was not run: it needs an approval");
  expect(existsSync(join(sandbox.workspace, "x"))).toBe(false);
});

test("an edit at an approval that the tool cannot take returns to the user, and the model never hears of it", async () => {
  const { model, sandbox } = await createWorld();
  const hunk = (old, now) => `<<<<<<< ORIGINAL\n${old}\n=======\n${now}\n>>>>>>> UPDATED`;
  sandbox.write("f", "one\n");
  model.reply({ calls: [{ name: "patch", input: { path: "f", patch: hunk("one", "two") } }] });
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  const approval = await nextApproval(view);
  await expect(answer(view, approval, { kind: "edit", text: hunk("typo", "three") })).rejects.toThrow(
    /Your edit was not run.*not found/,
  );
  expect(view.state.approvals).toEqual([approval]);
  await answer(view, approval, { kind: "edit", text: hunk("one", "three") });
  await ended;
  expect(readFileSync(join(sandbox.workspace, "f"), "utf8")).toBe("three\n");
  expect(JSON.stringify(sandbox.log("c"))).not.toContain("typo");
});

test("calls that only read wait and run side by side, a changing call waits for them, and results keep their order", async () => {
  const { model, sandbox } = await createWorld();
  const { waiting, fetchCall } = await serveHeldPages();
  model.reply({ calls: [...["/a", "/b", "/c"].map(fetchCall), ...shellCall("echo last").calls] });
  const view = await attach(sandbox, "c");
  await view.submit("go");
  await expect.poll(() => view.state.approvals).toHaveLength(3);
  const [a, b] = view.state.approvals;
  await answer(view, b, { kind: "yes" });
  await expect.poll(() => [...waiting.keys()]).toEqual(["/b"]);
  // The grant answers the third too.
  await answer(view, a, { kind: "always" });
  await expect.poll(() => waiting.size).toBe(3);
  for (const path of ["/c", "/b"]) waiting.get(path)();
  await expect.poll(() => view.state.running.filter(({ done }) => done)).toHaveLength(2);
  expect([resultsIn(sandbox), view.state.approvals]).toEqual([[], []]);

  const rows = historyRows(view.state.history, view.state.settings).filter(({ kind }) => kind === "tool");
  expect(view.state.running.map(({ id }) => id).sort()).toEqual(rows.slice(0, 3).map(({ id }) => id));
  waiting.get("/a")();
  await expect
    .poll(() =>
      resultsIn(sandbox)
        .slice(0, 3)
        .map(({ content }) => content.slice(-2)),
    )
    .toEqual(["/a", "/b", "/c"]);
});

test("after a kill, each call that ran side by side gets its own result", async () => {
  const { model, sandbox } = await createWorld();
  const { waiting, fetchCall } = await serveHeldPages();
  model.reply({ calls: ["/a", "/b", "/c"].map(fetchCall) });
  const view = await attach(sandbox, "c");
  await view.submit("go");
  await expect.poll(() => view.state.approvals).toHaveLength(3);
  for (const approval of view.state.approvals.slice(1)) await answer(view, approval, { kind: "yes" });
  await expect.poll(() => waiting.size).toBe(2);
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect
    .poll(() => resultsIn(sandbox).map(({ metadata }) => metadata.segue.result.status))
    .toEqual(["interrupted", "unknown", "unknown"]);
});

test.each(BUILTIN_TOOLS.map(({ name }) => name))("%s names an argument that it does not have", async (name) => {
  const { prepare, tool } = await createToolbox();
  const known = Object.keys(tool(name).parameters.properties).join(", ");
  await expect(prepare(name, { colour: "red" })).rejects.toThrow(
    `${name} has no argument "colour". It takes: ${known}.`,
  );
});

test("a tool's schema is what the model is offered, and what checks the call", async () => {
  const { prepare, tool } = await createToolbox();
  expect(tool("save").parameters).toEqual({
    type: "object",
    properties: { path: { type: "string" }, content: { type: "string" } },
    required: ["path", "content"],
  });
  expect(tool("read").parameters.required).toBeUndefined();
  await expect(prepare("save", { path: 3 })).rejects.toThrow('"path" must be given, as a string. "content" must be');
  await expect(prepare("read", { start_line: "top" })).rejects.toThrow('"start_line" must be a whole number');
  expect((await prepare("read", { path: "f", start_line: "2", end_line: null })).summary).toBe("f:2-");
});

test("a view gets a command's output as it was printed, whatever it looks like", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "!printf '```\\nRan command: x\\n\\n```\\n'; (exit 3)");
  const { result } = historyRows(view.state.history, view.state.settings).at(-1);
  expect([result.output(), result.exitCode]).toEqual(["```\nRan command: x\n\n```\nReturn code: 3", 3]);
});
