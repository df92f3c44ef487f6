import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { requireOwned } from "../../src/store/departure.ts";
import { logFile } from "../store/support.ts";
import { delegates, saves } from "../subagents/support.ts";
import { needs } from "../support/needs.ts";
import { fixtures } from "../support/sandbox.ts";
import { attach, command, converse, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn } from "../support/world.ts";
import { brief } from "../todo/support.ts";
import { PNG } from "../web/page.ts";
import { checkoutAt, worktreeOf } from "../worktrees/support.ts";
import { unpack } from "./archive.ts";

async function restored() {
  const { model, sandbox } = await createWorld({ GPTME_CONTEXT_LENGTH: "9000000" });
  unpack(JSON.parse(readFileSync(join(fixtures, "release-2/files.json"), "utf8")), sandbox.root);
  return { model, sandbox, work: checkoutAt(sandbox, sandbox.workspace) };
}

test("a conversation of release 2 goes on with its todos, draft, skill, image, grant and subagent", async () => {
  const { model, sandbox, work } = await restored();
  const before = readFileSync(logFile(sandbox, "main"), "utf8");
  const view = await attach(sandbox, "main");
  expect([view.state.settings.title, view.state.draft.text, noticesOf(view)]).toEqual(["All sorts", "regret", ""]);
  expect(brief(view.state.todos)).toEqual([
    "1 completed Read the parser",
    "2 in_progress Fix the bug",
    "3 pending Run the tests",
  ]);

  model.reply(saves("granted.txt", "unasked"), delegates({ task: "More.", name: "helper" }), "Again.", "Done.");
  expect(await converse(view, "on")).toEqual({ kind: "done" });
  const sent = JSON.stringify(model.requests[0].body);
  for (const text of ["BODY-tidy", PNG, "Helped.", "regret.txt"]) expect(sent).toContain(text);
  expect([work.read("granted.txt"), model.rejections]).toEqual(["unasked", []]);
  expect(promptsIn(sandbox.log("main-helper"))).toEqual(["helper", "More."]);
  expect(readFileSync(logFile(sandbox, "main"), "utf8").slice(0, before.length)).toBe(before);
});

test("a rewind of release 2 is reversed, and its checkpoint, mark and turns are gone back to", async () => {
  needs("git");
  const { sandbox, work } = await restored();
  const view = await attach(sandbox, "main");
  await view.submit("/rewind undo --yes");
  expect([work.read("regret.txt"), promptsIn(sandbox.log("main")).at(-1)]).toEqual(["regretted\n", "regret"]);
  expect(await command(view, "/diff")).toMatch(/outside\.txt/);
  await view.submit("/checkpoint restore planned");
  expect(work.git("status", "--short")).toBe("?? notes.txt\n");
  await view.submit("/backtrack early");
  expect(promptsIn(sandbox.log("main"))).toHaveLength(1);
  await view.submit("/rewind 1 --yes");
  expect([work.git("status", "--short"), promptsIn(sandbox.log("main"))]).toEqual(["", []]);
});

test("a worktree of release 2 has its cut call closed and taken back, and is merged", async () => {
  needs("git");
  const { sandbox, work } = await restored();
  // This file's time says until when the host lived, and the archive keeps no times.
  const later = new Date(Date.now() + 1000);
  utimesSync(join(sandbox.folder("tree"), "segue-unfinished.json"), later, later);
  const view = await attach(sandbox, "tree");
  expect(sandbox.log("tree").at(-1).content).toMatch(/unknown.*begun|begun.*unknown/s);
  expect(worktreeOf(sandbox, "tree").has("half.txt")).toBe(true);
  await view.submit("/rewind 1 --yes");
  await view.submit("/merge --yes");
  expect([work.read("tree.txt"), work.has("half.txt")]).toEqual(["in the worktree\n", false]);
});

test("a long conversation of release 2 has its cut reply, draft and queue, and its undo can be taken back", async () => {
  const { sandbox } = await restored();
  const { state } = await attach(sandbox, "long");
  expect(state.history.messages.at(-1).content).toBe("The first words [INTERRUPTED]");
  expect(state.draft.text === "draft ".repeat(12_000)).toBe(true);
  expect(state.queue).toMatchObject({ held: true, prompts: [{ text: "queued" }] });
  const diff = readFileSync(join(sandbox.folder("long"), "segue-replaced/0.diff"), "utf8");
  const log = applyPatch(readFileSync(logFile(sandbox, "long"), "utf8"), diff);
  expect(
    promptsIn(
      log
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ),
  ).toEqual(["think", "to be undone", "be cut off"]);
});

test("of release 2's moves, the one that left is known to be elsewhere, and the one that came goes on", async () => {
  const { model, sandbox } = await restored();
  const { stdout } = await sandbox.run("segue", ["ls"]);
  for (const id of ["main", "tree", "long", "arrived"]) expect(stdout).toMatch(new RegExp(`^${id} `, "m"));
  expect(stdout).toMatch(/^gone .*\(on box\)/m);
  expect(() => requireOwned(sandbox.places, "gone")).toThrow("box");

  const view = await attach(sandbox, "arrived");
  expect(await converse(view, "on")).toEqual({ kind: "done" });
  expect(model.requests[0].texts.join("\n")).toContain(`is now ${sandbox.home}/arrived`);
  needs("git");
  await view.submit("/rewind 2 --yes");
  expect(existsSync(join(sandbox.home, "arrived/brought.txt"))).toBe(false);
});
