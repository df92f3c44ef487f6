import { expect, test } from "vitest";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const cycling = (commands, count) =>
  Array.from({ length: count }, (_, at) => shellCall(commands[at % commands.length]));

test.each([
  [["ls"], 7],
  [["ls", "pwd", "seq 9000"], 9],
])("a script that goes round %j is told once, and stopped after %i requests", async (commands, requests) => {
  const { model, sandbox } = await createWorld();
  model.reply(...cycling(commands, 60));
  const { code, stderr } = await sandbox.run("segue", ["-n", "go"]);
  expect([code, model.requests.length, stderr]).toEqual([1, requests, expect.stringContaining("kept repeating")]);
  expect(JSON.stringify(model.requests.at(-1).body).match(/You are repeating/g)).toHaveLength(1);
});

test.each([
  ["polling whose result changes", cycling(["echo >> n; wc -l n"], 15)],
  [
    "the same check after each new step",
    Array.from({ length: 10 }, (_, at) => [shellCall(`touch ${at}`), shellCall("true")]).flat(),
  ],
  ["a model that heeds the warning", [...cycling(["ls"], 4), ...cycling(["pwd"], 3)]],
])("%s is no loop", async (_, steps) => {
  const { model, sandbox } = await createWorld();
  model.reply(...steps, "Done.");
  expect([(await sandbox.run("segue", ["-n", "go"])).code, model.requests.length]).toEqual([0, steps.length + 1]);
});

/** Each of these steps costs a cent and a half on the priced model. */
const costly = (count) =>
  Array.from({ length: count }, (_, at) => ({ ...shellCall(`echo ${at}`), usage: { input: 10, output: 1000 } }));
const PRICED = ["-m", "anthropic/claude-sonnet-4-6"];

test("--max-cost stops a script's turn at its budget, with each call answered", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(...costly(10));
  const { code, stderr } = await sandbox.run("segue", ["-n", "--name", "c", ...PRICED, "--max-cost", "$0.04", "go"]);
  expect([code, model.requests.length, stderr]).toEqual([1, 3, expect.stringContaining("budget of $0.0400")]);
  expect(sandbox.log("c").at(-1).call_id).toBeDefined();
});

test("the config's budget is for each turn", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("../home/.config/gptme/config.toml", "[plugin.segue]\nmax_cost = 0.02\n");
  model.reply(...costly(10));
  const view = await attach(sandbox, "c", { settings: { model: PRICED[1] } });
  for (const prompt of ["go", "go on"]) expect(await converse(view, prompt)).toMatchObject({ kind: "failed" });
  expect(model.requests).toHaveLength(4);
});

test("a budget says once that it cannot hold a model with no known price", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(...costly(2), "Done.");
  const view = await attach(sandbox, "c", { settings: { maxCost: 0.001 } });
  for (const prompt of ["go", "go on"]) expect(await converse(view, prompt)).toEqual({ kind: "done" });
  expect(noticesOf(view).match(/No price is known for local\/mock/g)).toHaveLength(1);
  const { stderr } = await sandbox.run("segue", ["-n", "--name", "c", "--max-cost", "1", "again"]);
  expect(stderr).toContain("No price is known");
});

test.each([
  [["--max-cost", "0"], "above 0"],
  [["--max-cost", "1,50"], "such as 0.50"],
  [["-y", "--approvals", "sandbox"], "cannot go with"],
])("%j is refused", async (flags, cause) => {
  const { sandbox } = await createWorld();
  expect(await sandbox.run("segue", ["-n", ...flags, "go"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
});
