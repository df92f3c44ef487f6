import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recordedParent } from "../../src/store/parents.ts";
import { attach, converse, nextApproval } from "../support/view.ts";
import { createWorld, promptsIn, shellCall, untilFile } from "../support/world.ts";
import { COSTLY, delegates, has, onlyLive, pause, play, resultsIn } from "./support.ts";

const AUTO = { settings: { approvalMode: "auto" } };

test("stopping the parent stops its subagents and theirs, and does not wait for one that is frozen", async () => {
  const { model, sandbox } = await createWorld();
  const [deep, frozen] = [pause(), pause()];
  const asked = play(model, { go: [delegates("one", "two")], one: [delegates("deep")], deep: [deep], two: [frozen] });
  const view = await attach(sandbox, "p");
  const ended = converse(view, "go");
  await Promise.all([deep.reached, frozen.reached]);
  const pid = sandbox.hostPid("p-two");
  process.kill(pid, "SIGSTOP");
  await view.interrupt();
  expect(await ended).toEqual({ kind: "interrupted" });
  expect(resultsIn(sandbox, "p").map(({ status }) => status)).toEqual(["interrupted", "interrupted"]);
  process.kill(pid, "SIGCONT");
  await Promise.all([asked.deep[0].closed, asked.two[0].closed]);
  await onlyLive(sandbox, "p");
  expect(model.requests).toHaveLength(4);
});

test("when a subagent's host is killed, the parent is told, its approval goes, and only a follow-up starts it again", async () => {
  const { model, sandbox } = await createWorld();
  const told = pause();
  play(model, {
    go: [delegates("one"), { ...told, ...delegates({ task: "Again.", name: "one" }) }, "Done."],
    one: [{ text: "I will touch it.", ...shellCall("touch a") }, "Back."],
  });
  const view = await attach(sandbox, "p");
  const ended = converse(view, "go");
  await nextApproval(view);
  process.kill(sandbox.hostPid("p-one"), "SIGKILL");
  await told.reached;
  await onlyLive(sandbox, "p");
  expect(view.state.approvals).toEqual([]);
  told.open();
  await ended;
  expect(resultsIn(sandbox, "p")).toMatchObject([
    {
      status: "failed",
      content: expect.stringMatching(/I will touch it.*p-one did not finish, because its host died/s),
    },
    { status: "ok", content: expect.stringContaining("Back.") },
  ]);
  expect([has(sandbox, "a"), model.rejections]).toEqual([false, []]);
});

test("when the parent's host is killed, its subagents stop, and the next host collects their answers and starts none", async () => {
  const { model, sandbox } = await createWorld();
  const asked = play(model, {
    go: [delegates("slow", "quick"), "Went on."],
    slow: [shellCall(`echo once >> runs; ${untilFile("never")}`)],
    quick: [{ ...COSTLY, text: "Found it." }],
  });
  const view = await attach(sandbox, "p", AUTO);
  await view.submit("go");
  await expect.poll(() => view.state.running[1]?.done && has(sandbox, "runs")).toBe(true);
  process.kill(sandbox.hostPid("p"), "SIGKILL");
  await expect
    .poll(() => resultsIn(sandbox, "p"))
    .toMatchObject([
      { status: "interrupted", content: expect.stringContaining("p-slow was stopped before it had finished") },
      { status: "ok", content: "Subagent p-quick answered:\n\nFound it.", subagent: { spent: { output: 1000 } } },
    ]);
  await onlyLive(sandbox, "p");
  expect(resultsIn(sandbox, "p-slow")[0].status).toBe("interrupted");
  await converse(view, "on");
  expect([asked.slow.length, asked.quick.length, model.rejections]).toEqual([1, 1, []]);
  expect(readFileSync(join(sandbox.workspace, "runs"), "utf8")).toBe("once\n");
});

test("a script that is killed leaves no subagent behind", async () => {
  const { model, sandbox } = await createWorld();
  const held = pause();
  model.reply(delegates("one"), held);
  const { child } = sandbox.start("segue", ["-n", "go"]);
  await held.reached;
  child.kill("SIGKILL");
  await onlyLive(sandbox);
});

test("in a subagent the user steers, queues and stops, and the parent gets what came of it", async () => {
  const { model, sandbox } = await createWorld();
  const [steered, stopped] = [pause(), pause()];
  play(model, {
    go: [delegates("one", "two"), "Done."],
    one: [{ ...steered, ...shellCall("ls") }, "Steered.", "And the queued one."],
    two: [stopped],
  });
  const parent = await attach(sandbox, "p");
  const ended = converse(parent, "go");
  await Promise.all([steered.reached, stopped.reached]);
  const [one, two] = [await attach(sandbox, "p-one"), await attach(sandbox, "p-two")];
  await one.submit("Look left.", { steer: true });
  await one.submit("Then right.");
  await two.interrupt();
  steered.open();
  expect(await ended).toEqual({ kind: "done" });
  expect(promptsIn(sandbox.log("p-one"))).toEqual(["one", "Look left.", "Then right."]);
  expect(resultsIn(sandbox, "p").map(({ content }) => content)).toEqual([
    expect.stringContaining("And the queued one."),
    expect.stringContaining("p-two was stopped by the user"),
  ]);
  two.close();
  await onlyLive(sandbox, "p", "p-one");
});

test("subagents follow a rename of their parent, and are ordinary once it is deleted", async () => {
  const { model, sandbox } = await createWorld();
  play(model, { go: [delegates("one", "two"), "Done.", delegates({ task: "More.", name: "one" }), "Done."] });
  await sandbox.run("segue", ["-n", "--name", "p", "go"]);
  await onlyLive(sandbox);
  renameSync(sandbox.folder("p"), sandbox.folder("q"));
  const [parent, one] = [await attach(sandbox, "q", AUTO), await attach(sandbox, "p-one")];
  expect(one.state.parent).toBeUndefined();
  await converse(parent, "on");
  expect([one.state.parent, resultsIn(sandbox, "q").at(-1).status]).toEqual(["q", "ok"]);

  const parents = () => ["p-one", "p-two"].map((id) => recordedParent(sandbox.folder(id)));
  for (const [from, to] of ["qp", "pr"]) {
    renameSync(sandbox.folder(from), sandbox.folder(to));
    await expect.poll(parents).toEqual([to, to]);
  }
  await expect.poll(() => [one.state.parent, one.state.permissions.mode]).toEqual(["r", "auto"]);

  await parent.submit("/delete --force");
  expect(parents()).toEqual([undefined, undefined]);
  await expect.poll(() => [one.state.parent, one.state.permissions.mode]).toEqual([undefined, "ask"]);
  await one.submit("/approvals auto");
  expect(one.state.permissions.mode).toBe("auto");
});
