import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { gate } from "../support/model-server.ts";
import { isAlive } from "../support/sandbox.ts";
import { attach, converse, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, said, shellCall } from "../support/world.ts";

async function killHost(_sandbox, view) {
  const { epoch } = view.state;
  process.kill((await view.request("host/status", {})).pid, "SIGKILL");
  await expect.poll(() => view.status.kind === "live" && view.state.epoch !== epoch).toBe(true);
}

test("after kill -9 mid-reply the reply so far, the draft, the mode and the queue are back, and nothing is sent", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ text: ["The first words", gate()] });
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await view.submit("go");
  await view.submit("queued");
  await replaceDraft(view, "half typed");
  await expect.poll(() => sandbox.saved("c")).toMatch(/^(?=.*first words)(?=.*half typed)/s);
  await killHost(sandbox, view);

  expect(view.state.history.messages.at(-1)).toMatchObject({
    content: "The first words [INTERRUPTED]",
    metadata: { segue: { cut: "crashed" } },
  });
  expect(view.state).toMatchObject({
    turn: null,
    draft: { text: "half typed" },
    permissions: { mode: "auto" },
    queue: { held: true },
  });
  await killHost(sandbox, view);
  expect([said(sandbox.log("c")).length, model.requests.length]).toEqual([2, 1]);

  await view.submit("/queue send");
  await expect.poll(() => said(sandbox.log("c")).slice(2)).toEqual(["user: queued", "assistant: Echo: queued"]);
});

test.each([
  ["command", ""],
  ["command too long to save", ` # ${"x".repeat(70_000)}`],
])(
  "after kill -9 during a %s, it is ended and not run again, and the model is told that its outcome is unknown",
  async (_, padding) => {
    const { model, sandbox } = await createWorld();
    const [running] = shellCall(`sh -c 'echo $$ >> pids; exec sleep 600'${padding}`).calls;
    model.reply({ calls: [running, ...shellCall("echo second >> pids").calls] });
    const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
    await view.submit("go");
    const pids = () => readFileSync(join(sandbox.workspace, "pids"), "utf8");
    await expect.poll(pids).toMatch(/\d+\n/);
    await killHost(sandbox, view);
    await expect.poll(() => isAlive(Number(pids()))).toBe(false);

    expect(await converse(view, "and now?")).toEqual({ kind: "done" });
    const results = model.requests.at(-1).body.messages.filter(({ role }) => role === "tool");
    expect(results.map(({ content }) => content)).toEqual([
      expect.stringContaining("outcome is unknown"),
      expect.stringContaining("before this call was run"),
    ]);
    expect(pids()).toMatch(/^\d+\n$/);
  },
);

test("a kill during a later step is recovered from the appended progress, and a turn's end leaves none", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const progress = join(sandbox.folder("c"), "segue-progress.jsonl");
  model.reply(shellCall("echo one"), shellCall("echo tw''o; sleep 600"));
  await view.submit("go");
  await expect.poll(() => readFileSync(progress, "utf8")).toContain("two");
  await killHost(sandbox, view);
  expect(sandbox.log("c").at(-1).content).toMatch(/outcome is unknown.*two/s);

  model.reply(shellCall("echo three"), shellCall("echo four"), "Done.");
  await converse(view, "again");
  await view.request("host/stop", { reason: "stop" });
  expect(existsSync(progress)).toBe(false);
  expect(JSON.parse(sandbox.saved("c"))).toMatchObject({ reply: null, running: null });
});

test("a conversation opened afresh after a crash asks for approvals again", async () => {
  const { model, sandbox } = await createWorld();
  (await attach(sandbox, "c", { settings: { approvalMode: "auto" } })).close();
  const pid = sandbox.hostPid("c");
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
  model.reply(shellCall("touch x"));
  const view = await attach(sandbox, "c");
  await view.submit("go");
  expect((await nextApproval(view)).preview.text).toBe("touch x");
});

test("a connection cut after five of ten tokens gives one message of ten, from one request", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: [..."01234", held, ..."56789"] });
  const view = await attach(sandbox, "c");
  await view.submit("go");
  await expect.poll(() => view.state.reply?.text).toBe("01234");
  view.reconnect();
  held.open();
  await expect.poll(() => said(view.state.history.messages)).toEqual(["user: go", "assistant: 0123456789"]);
  expect(model.requests).toHaveLength(1);
});

test("a prompt sent again with its id counts once, also to a new host", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await Promise.all([converse(view, "once", { id: "same" }), view.submit("once", { id: "same" })]);
  await killHost(sandbox, view);
  await view.submit("once", { id: "same" });
  expect([view.state.turn, promptsIn(sandbox.log("c"))]).toEqual([null, ["once"]]);
});

test("/retry after a result that the disk refused goes on from that result, and runs nothing twice", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const log = join(sandbox.folder("c"), "conversation.jsonl");
  model.reply(shellCall(`mv ${log} ${log}.away; mkdir ${log}; echo did it`));
  expect(await converse(view, "go")).toMatchObject({ kind: "failed" });
  rmSync(log, { recursive: true });
  renameSync(`${log}.away`, log);

  await converse(view, "/retry");
  expect(model.requests.at(-1).body.messages.at(-1)).toMatchObject({
    role: "tool",
    content: expect.stringContaining("did it"),
  });
});

test("a call does not run unless its start can be saved", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  mkdirSync(join(sandbox.folder("c"), "segue.json"));
  model.reply(shellCall("touch ran"));
  expect(await converse(view, "go")).toMatchObject({ kind: "failed" });
  expect(noticesOf(view)).toContain("segue.json");
  expect(existsSync(join(sandbox.workspace, "ran"))).toBe(false);
});
