import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { activityOf } from "../../src/protocol/state.ts";
import { attach, command, converse, hostsOf, nextApproval } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { delegates, has, offered, onlyLive, pause, play, resultsIn, saves } from "./support.ts";

const answer = (view, { id }, kind, more) => view.request("approval/answer", { id, answer: { kind, ...more } });

async function approvalOf(view, text) {
  await expect.poll(() => view.state.approvals.map(({ summary }) => summary)).toContain(text);
  return view.state.approvals.find(({ summary }) => summary === text);
}

test("an approval shows in the parent, labelled, and is answered there or in the subagent; a grant is the parent's", async () => {
  const { model, sandbox } = await createWorld();
  const held = pause();
  play(model, {
    go: [delegates("one", "two"), "Done."],
    one: [shellCall("mkdir a"), shellCall("touch b"), { ...held, ...shellCall("touch c") }, "Done."],
    two: [delegates("deep"), "Done."],
    deep: [shellCall("touch d"), "Done."],
  });
  const parent = await attach(sandbox, "p");
  const ended = converse(parent, "go");
  const first = await approvalOf(parent, "mkdir a");
  expect([first.subagent, (await approvalOf(parent, "touch d")).subagent]).toEqual(["p-one", "p-two-deep"]);
  expect(parent.state.running[0].subagent).toMatchObject({ state: "approval", step: "shell mkdir a" });
  expect(activityOf(parent.state)).toBe("approval");
  await answer(parent, first, "edit", { text: "mkdir edited" });

  const child = await attach(sandbox, "p-one");
  await answer(child, await approvalOf(child, "touch b"), "always");
  await expect.poll(() => has(sandbox, "d")).toBe(true);
  expect(parent.state.permissions.grants).toEqual([{ tool: "shell", prefix: "touch" }]);

  await held.reached;
  await parent.submit("/approvals revoke");
  held.open();
  await answer(parent, await approvalOf(parent, "touch c"), "no");
  await ended;
  expect(["a", "edited", "b", "c"].map((name) => has(sandbox, name))).toEqual([false, true, true, false]);
  expect(parent.state.approvals).toEqual([]);
});

test("a subagent follows its parent's mode mid-run, under a new name too, and has its rules, tools and hosts", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("gptme.toml", '[plugin.segue.deny]\ncommands = ["rm"]\n');
  const held = pause();
  const browse = { calls: [{ name: "browser", input: { url: `${model.url}/page` } }] };
  const asked = play(model, {
    go: [delegates("one"), "Done."],
    one: [shellCall("touch free"), shellCall("rm free"), browse, { ...held, ...shellCall("touch asked") }, "Done."],
  });
  const settings = { approvalMode: "auto", tools: ["shell,browser,subagent"], allowHosts: ["a.invalid"] };
  const parent = await attach(sandbox, "p", { settings });
  const ended = converse(parent, "go");
  await held.reached;
  renameSync(sandbox.folder("p"), sandbox.folder("q"));
  await expect.poll(() => parent.state.id).toBe("q");
  const parentInList = async () => (await hostsOf(sandbox).list({ only: "p-one" }))[0].status.parent;
  await expect.poll(parentInList).toBe("q");
  await parent.submit("/approvals ask");
  held.open();
  await answer(parent, await approvalOf(parent, "touch asked"), "no");
  await ended;
  const [, denied, blocked] = resultsIn(sandbox, "p-one").map(({ content }) => content);
  expect([has(sandbox, "free"), has(sandbox, "asked"), offered(asked.one[0])]).toEqual([
    true,
    false,
    ["shell", "browser", "subagent"],
  ]);
  expect([denied, blocked]).toEqual([
    expect.stringContaining("deny command rm"),
    expect.stringContaining("(a.invalid)"),
  ]);
  expect((await attach(sandbox, "p-one")).state.parent).toBe("q");
});

test("opened directly, or with a new host, a subagent has what its parent has now and cannot be given more", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("../home/.config/gptme/config.toml", '[plugin.segue]\napprovals = "auto"\n');
  const asked = play(model, {
    go: [delegates("one"), "Done."],
    one: ["Ready.", shellCall("touch free"), "Done.", shellCall("touch asked"), shellCall("touch scripted"), "Done."],
  });
  const parent = await attach(sandbox, "p");
  await converse(parent, "go");
  const child = await attach(sandbox, "p-one");
  await converse(child, "more");
  expect(has(sandbox, "free")).toBe(true);

  await parent.submit("/approvals ask");
  await parent.submit("/tools shell");
  const { epoch } = child.state;
  process.kill(sandbox.hostPid("p-one"), "SIGKILL");
  await expect.poll(() => child.state.epoch).not.toBe(epoch);
  await child.submit("again");
  expect(await nextApproval(child)).toMatchObject({ summary: "touch asked", grant: null });
  expect(offered(asked.one.at(-1))).toEqual(["shell"]);
  await child.interrupt();
  for (const line of ["/approvals auto", "/tools all", "/workspace .."])
    await expect(command(child, line)).rejects.toThrow("from its parent, p.");

  child.close();
  await parent.submit("/exit");
  await onlyLive(sandbox);
  for (const flags of [
    ["--allow-hosts", "a.invalid"],
    ["--approvals", "auto"],
  ]) {
    const refused = await sandbox.run("segue", ["-n", "--name", "p-one", ...flags, "x"]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("from its parent, p.") });
  }
  expect((await sandbox.run("segue", ["-n", "--name", "p-one", "script"])).stdout).toContain("it needs an approval");
  expect([has(sandbox, "asked"), has(sandbox, "scripted")]).toEqual([false, false]);
});

test.each([
  [[], true],
  [["--approvals", "ask"], false],
])("under -n %j it is approved as the parent's turn is", async (flags, runs) => {
  const { model, sandbox } = await createWorld();
  model.reply(delegates("one"), shellCall("touch made"), "Tried.", "Done.");
  expect((await sandbox.run("segue", ["-n", "--name", "p", ...flags, "go"])).code).toBe(0);
  expect([has(sandbox, "made"), resultsIn(sandbox, "p-one")[0].status]).toEqual([runs, runs ? "ok" : "declined"]);
  await onlyLive(sandbox);
});

test("a read-only subagent changes nothing even under auto, in a follow-up, or through its own subagent", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("a.txt", "Readable.\n");
  play(model, {
    go: [delegates({ task: "one", name: "one", read_only: true }), delegates({ task: "More.", name: "one" }), "Done."],
    one: [shellCall("cat a.txt"), saves("b", ""), "Done.", shellCall("touch b"), delegates("deep"), "Done."],
    deep: [shellCall("touch b"), "Done."],
  });
  await sandbox.run("segue", ["-n", "--approvals", "auto", "--name", "p", "go"]);
  expect(
    [...resultsIn(sandbox, "p-one").slice(0, 3), ...resultsIn(sandbox, "p-one-deep")].map(({ content }) => content),
  ).toEqual(
    ["Readable.", "no tool named save", "may only read", "may only read"].map((text) => expect.stringContaining(text)),
  );
  expect(has(sandbox, "b")).toBe(false);
});
