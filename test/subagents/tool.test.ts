import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readWrapper } from "../../src/protocol/calls/xml.ts";
import { subagent } from "../../src/tools/subagent.ts";
import { needs } from "../support/needs.ts";
import { attach, command, converse } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";
import {
  COSTLY,
  delegates,
  has,
  liveHosts,
  offered,
  onlyLive,
  PRICED,
  pause,
  play,
  resultsIn,
  saves,
} from "./support.ts";

test("subagents run side by side, know only their task and the project, answer by name, and take a follow-up", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("AGENTS.md", "PROJECT_RULE");
  const [first, second] = [pause("First"), pause("Second")];
  const asked = play(model, {
    "a secret plan": [
      delegates("one", { task: "two", model: "local/other" }, { task: "twin", name: "one" }),
      delegates({ task: "And then?", name: "one" }, { task: "Go on.", name: "c-sub1" }),
      "All done.",
    ],
    one: [{ ...first, reasoning: "Private." }, "x".repeat(30_000)],
    two: [second, "More."],
  });
  const view = await attach(sandbox, "c");
  const ended = converse(view, "a secret plan");
  await Promise.all([first.reached, second.reached]);
  expect(JSON.parse(readFileSync(join(sandbox.folder("c-one"), "segue.json"), "utf8")).parent).toBe("c");
  second.open();
  await expect
    .poll(() => view.state.running.map(({ subagent }) => subagent?.state))
    .toEqual(["working", "ended", undefined]);
  first.open();
  expect(await ended).toEqual({ kind: "done" });

  const [one, two, twin, long, more] = resultsIn(sandbox, "c").map(({ content }) => content);
  expect([one, two, more]).toEqual([
    "Subagent c-one answered:\n\nFirst done.",
    "Subagent c-sub1 answered:\n\nSecond done.",
    "Subagent c-sub1 answered:\n\nMore.",
  ]);
  expect(twin).toContain("Another call of this reply has the name one");
  expect(long).toMatch(/\nx{20000}\n\[10,000 more characters left out/);
  expect(promptsIn(sandbox.log("c-one"))).toEqual(["one", "And then?"]);
  expect(asked.one[0].texts.join()).toContain("PROJECT_RULE");
  expect(asked.one[0].texts.join()).not.toContain("secret");
  expect(asked.two.map(({ body }) => body.model)).toEqual(["other", "other"]);
  await onlyLive(sandbox, "c");
  expect(model.rejections).toEqual([]);
});

test("six run at once and they nest two deep", async () => {
  const { model, sandbox } = await createWorld();
  const names = ["a", "b", "c", "d", "e", "f"];
  const held = names.map(() => pause());
  const asked = play(model, {
    go: [delegates(...names, "late"), "Done."],
    ...Object.fromEntries(names.map((name, at) => [name, [held[at]]])),
    late: [delegates("deep"), "Passed on."],
    deep: [{ ...COSTLY, text: "Deep." }],
  });
  const view = await attach(sandbox, "p");
  const ended = converse(view, "go");
  await Promise.all(held.map(({ reached }) => reached));
  expect([view.state.running.length, liveHosts(sandbox).length]).toEqual([6, 7]);
  for (const each of held) each.open();
  await ended;
  expect([asked.late, asked.deep].map(([request]) => offered(request).includes("subagent"))).toEqual([true, false]);
  expect(resultsIn(sandbox, "p").at(-1).subagent).toMatchObject({ id: "p-late", spent: { output: 1000 } });
});

test("a task runs no command and attaches no file, and an unknown model starts nothing", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".env", "KEY=hidden");
  model.reply(delegates({ task: "!touch ran @.env" }), "No.", delegates({ task: "x", model: "nobody/x" }), "Done.");
  await converse(await attach(sandbox, "c"), "go");
  expect([promptsIn(sandbox.log("c-sub1")), has(sandbox, "ran")]).toEqual([["Task: !touch ran @.env"], false]);
  expect(resultsIn(sandbox, "c")[1]).toMatchObject({ status: "failed", content: expect.stringContaining("nobody") });
  await onlyLive(sandbox, "c");
});

test.each([
  ["markdown", "```subagent name=w read_only\nLook.\n```"],
  ["xml", '<tool-use>\n<subagent args="name=w read_only">\nLook.\n</subagent>\n</tool-use>'],
])("the tool works in the %s format", async (format, text) => {
  const { model, sandbox } = await createWorld({ TOOL_FORMAT: format });
  model.reply(text, "Seen.", "Done.");
  expect((await sandbox.run("segue", ["-n", "--name", "c", "go"])).stdout).toContain("Subagent c-w answered:\n\nSeen.");
  expect(model.requests[1].texts[0]).toMatch(/## read\n.*You can change nothing/s);
  expect(model.requests[1].texts[0]).not.toContain("## save");
});

test("options are read as models write them, in XML too, and an unknown one is refused", () => {
  expect(subagent.fromText('"my tests" --read-only model=a/b worktree=false', "T")).toEqual({
    ...{ name: "my tests", read_only: "true", model: "a/b", worktree: "false", task: "T" },
  });
  for (const argument of ["true", "fix the tests", "reads_only=true"])
    expect(() => subagent.fromText(argument, "")).toThrow("no option");
  for (const call of [
    '<subagent name="my tests" readOnly="true" model="a/b">T</subagent>',
    '<invoke name="subagent"><parameter name="task">T</parameter><parameter name="name">my tests</parameter><parameter name="read_only">true</parameter><parameter name="model">a/b</parameter></invoke>',
  ]) {
    const [{ argument, body }] = readWrapper(`<tool-use>${call}</tool-use>`, 0, "tool-use").calls;
    expect(subagent.fromText(argument, body)).toEqual({ name: "my tests", read_only: "true", model: "a/b", task: "T" });
  }
});

test("their cost counts toward /tokens while they run, and toward the one budget of the parent's turn", async () => {
  const { model, sandbox } = await createWorld();
  const costly = (at) => ({ ...shellCall(`echo ${at}`), ...COSTLY });
  const held = pause();
  const afterTheOther = async () => held.reached.then(() => costly(0));
  const asked = play(model, {
    go: [delegates("one", "two"), "Never."],
    one: [costly(0), costly(1), held],
    two: [afterTheOther, costly(1), costly(2)],
  });
  const view = await attach(sandbox, "c", { settings: { model: PRICED, maxCost: 0.04 } });
  const ended = converse(view, "go");
  await expect.poll(() => view.state.running[1]?.subagent.state).toBe("ended");
  expect(await command(view, "/tokens")).toMatch(/Output +3,000 tokens\nCost +\$0\.045/);
  held.open();
  expect(await ended).toMatchObject({ kind: "failed", message: expect.stringContaining("budget of $0.0400") });
  expect([asked.go.length, asked.two.length]).toEqual([1, 1]);
  expect(await command(view, "/tokens")).toContain("$0.045");
});

test("a rewind of the parent's turn takes back what its subagents changed, and leaves the user's edit", async () => {
  needs("git");
  const { model, sandbox } = await createWorld();
  const held = pause();
  play(model, {
    go: [delegates("one", "two"), "Done."],
    one: [saves("one.txt", "1\n"), held],
    two: [delegates("deep"), "Done."],
    deep: [shellCall("echo 2 > two.txt"), "Done."],
  });
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const ended = converse(view, "go");
  await held.reached;
  await expect.poll(() => view.state.running[1]?.done).toBe(true);
  await expect.poll(() => has(sandbox, "../home/.local/share/gptme/logs/c/segue-unfinished.json")).toBe(false);
  sandbox.write("mine.txt", "The user's.\n");
  held.open();
  await ended;
  expect(view.state.notices.map(({ text }) => text)).toEqual(["2 files +2 -0"]);
  await view.submit("/rewind 1 --yes");
  expect(["one.txt", "two.txt", "mine.txt"].map((name) => has(sandbox, name))).toEqual([false, false, true]);
});
