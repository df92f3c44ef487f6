import { appendFileSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attach, converse, nextApproval } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const call = (name, input) => ({ calls: [{ name, input }] });
const read = call("read", { path: "a.txt" });
const save = call("save", { path: "a.txt", content: "the model's\n" });
const append = call("append", { path: "a.txt", content: "more\n" });
const statuses = (sandbox) => sandbox.log("c").flatMap(({ metadata }) => metadata?.segue?.result?.status ?? []);

/** Runs two scripts, each on a host of its own. The user adds a line between them. */
async function editBetween(prompt, before, after) {
  const { model, sandbox } = await createWorld();
  const file = sandbox.write("a.txt", "one\n");
  model.reply(...before, "Done.", ...after, "Done.");
  await sandbox.run("segue", ["-n", "--name", "c", prompt]);
  appendFileSync(file, "the user's\n");
  await sandbox.run("segue", ["-n", "--name", "c", "go on"]);
  return { text: readFileSync(file, "utf8"), last: sandbox.log("c").at(-2).content };
}

test.each([
  ["read it", "go", [read], [save]],
  ["showed it with cat", "go", [shellCall("cat a.txt")], [shellCall("wc -l a.txt"), save]],
  ["was sent it with the prompt", "see @a.txt", [], [save]],
  ["wrote it", "go", [call("save", { path: "a.txt", content: "two\n" })], [save]],
  ["read it, and has only appended since", "go", [read], [append, save]],
])("a save over the user's change is refused when the model %s", async (_, prompt, before, after) => {
  const { text, last } = await editBetween(prompt, before, after);
  expect([text, last]).toEqual([
    expect.stringContaining("the user's"),
    expect.stringContaining("changed since you last saw it"),
  ]);
});

test("a save goes through once the model has read the change, and after its own edits", async () => {
  expect(
    (await editBetween("go", [read], [save, shellCall("cat a.txt"), append, shellCall("echo x >> a.txt"), save])).text,
  ).toBe("the model's\n");
});

test("reading a secrets file asks, also through a link and under a grant for read", async () => {
  const { model, sandbox } = await createWorld();
  symlinkSync(sandbox.write(".env", "KEY=hush"), join(sandbox.workspace, "a.txt"));
  model.reply(call("read", { path: sandbox.write("../other.txt", "x") }), read, "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  const first = await nextApproval(view);
  await view.request("approval/answer", { id: first.id, answer: { kind: "always" } });
  const second = await nextApproval(view);
  expect(second).toMatchObject({ summary: ".env", grant: null });
  await view.request("approval/answer", { id: second.id, answer: { kind: "no" } });
  await ended;
  expect(JSON.stringify(model.requests)).not.toContain("hush");
});

test.each([
  [{ kind: "no" }, ["declined", "declined"], false],
  [{ kind: "no", thisOnly: true }, ["declined", "ok"], true],
])("the answer %j leaves the results %j", async (answer, results, runs) => {
  const { model, sandbox } = await createWorld();
  model.reply({ calls: [...shellCall("touch a").calls, ...shellCall("touch b").calls] }, "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await view.request("approval/answer", { id: (await nextApproval(view)).id, answer });
  if (runs) await view.request("approval/answer", { id: (await nextApproval(view)).id, answer: { kind: "yes" } });
  expect([await ended, statuses(sandbox), existsSync(join(sandbox.workspace, "b"))]).toEqual([
    { kind: "done" },
    results,
    runs,
  ]);
});

test("declining one of several waiting calls withdraws those after it, and not those before", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(
    { calls: [1, 2, 3].map((n) => ({ name: "read", input: { path: sandbox.write(`../${n}.txt`, "x") } })) },
    "Done.",
  );
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await expect.poll(() => view.state.approvals.length).toBe(3);
  const [first, second] = view.state.approvals;
  await view.request("approval/answer", { id: second.id, answer: { kind: "no" } });
  await expect.poll(() => view.state.approvals).toEqual([first]);
  await view.request("approval/answer", { id: first.id, answer: { kind: "yes" } });
  await ended;
  expect(statuses(sandbox)).toEqual(["ok", "declined", "declined"]);
});
