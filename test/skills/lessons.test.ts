import { expect, test } from "vitest";
import { attach, command, converse, noticesOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";
import { lastRequest, lessonText, readCall } from "./support.ts";

const given = (model) => lastRequest(model).match(/(?<=BODY-)\w+/g) ?? [];

test("lessons come hidden, best first, once, and at the step after what they match", async () => {
  const { model, sandbox } = await createWorld();
  const one = sandbox.write("lessons/git/a.md", lessonText("One", "keywords: [rebase]"));
  sandbox.write("../home/.config/gptme/lessons/z.md", lessonText("Unused", "keywords: [docker]"));
  sandbox.write("lessons/git/b.md", lessonText("Two", "keywords: [REBASE]\n  patterns: ['pull \\d+']"));
  sandbox.write(".gptme/lessons/c.md", lessonText("Tool", "tools: [read]"));
  sandbox.write("lessons/named.md", "---\nname: merge-queue\ndescription: Merging.\n---\nBODY-Named");
  sandbox.write("out.txt", "docker");
  model.reply(readCall("out.txt"), "Done.", "Again.");
  const view = await attach(sandbox, "c");
  await converse(view, "rebase pull 12 for the merge queue");
  await converse(view, "rebase again");
  expect(given(model)).toEqual(["Two", "Named", "One", "Tool"]);
  expect(sandbox.log("c")[2]).toMatchObject({ role: "system", hide: true });
  expect(sandbox.log("c")[2].content).toMatch(/^# Relevant Lessons\n/);
  expect(sandbox.log("c")[2].content).toContain(`## One\n\n*Path: ${one}*\n`);
  expect(noticesOf(view)).toContain("Lessons given to the model: Two; merge-queue; One");

  expect((await command(view, "/lesson")).split("\n")).toHaveLength(5);
  expect(await command(view, "/lesson search body-two")).toMatch(/^Two +lessons\/git\/b.md +BODY-Two$/);
  expect(await command(view, "/lesson show a")).toBe("lessons/git/a.md\n\n# One\nBODY-One");
  await expect(view.submit("/lesson show")).rejects.toThrow("Usage");
});

test.each([
  [{ GPTME_LESSONS_MAX_SESSION: "1" }, ["A"]],
  [{ GPTME_LESSONS_AUTO_INCLUDE: "false" }, []],
])("gptme's settings hold, over two hosts: %o", async (env, wanted) => {
  const { model, sandbox } = await createWorld(env);
  for (const name of ["A", "B"]) sandbox.write(`lessons/${name}.md`, lessonText(name, "keywords: hi"));
  model.reply("One.", "Two.");
  for (const prompt of ["hi", "hi again"]) await sandbox.run("segue", ["-n", "--name", "c", prompt]);
  expect([model.requests.length, given(model)]).toEqual([2, wanted]);
});

test("a pattern that would never end is named and put aside, and the other lessons still come", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("lessons/a.md", lessonText("Slow", "patterns: ['(a+)+b']"));
  sandbox.write("lessons/b.md", lessonText("Good", "keywords: [aaa]"));
  const view = await attach(sandbox, "c");
  model.reply("One.", "Two.");
  for (const prompt of ["a".repeat(100), "more"]) await converse(view, prompt);
  expect([given(model), noticesOf(view).match(/\w+\.md is skipped: its patterns/g)]).toEqual([
    ["Good"],
    ["a.md is skipped: its patterns"],
  ]);
});

test("a lesson that a compaction took from the model comes again, and counts once towards the limit", async () => {
  const { model, sandbox } = await createWorld({ GPTME_LESSONS_MAX_SESSION: "1" });
  for (const name of ["A", "B"]) sandbox.write(`lessons/${name}.md`, lessonText(name, "keywords: [rebase]"));
  model.reply("One.", "Two.", "Three.", "A summary.", "Four.", "Five.");
  const view = await attach(sandbox, "c");
  for (const prompt of ["rebase", "long ".repeat(3000), "short"]) await converse(view, prompt);
  await view.submit("/compact");
  await expect.poll(() => [noticesOf(view).includes("Compacted"), view.state.turn]).toEqual([true, null]);
  for (const prompt of ["rebase again", "and rebase again"]) await converse(view, prompt);
  expect([lastRequest(model).includes("A summary."), given(model)]).toEqual([true, ["A"]]);
});
