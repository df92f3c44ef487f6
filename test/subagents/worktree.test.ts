import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recordedParent } from "../../src/store/parents.ts";
import { attach, command, converse } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { createRepository } from "../worktrees/support.ts";
import { delegates, onlyLive, pause, play, resultsIn } from "./support.ts";

const inWorktree = (name) => ({ task: name, name, worktree: true });

test("worktrees are merged into the parent's workspace, a conflict is named and resolved by a follow-up, and a rewind takes all back", async () => {
  const { model, sandbox, main } = await createRepository({ "a.txt": "old\n" });
  main.write("draft.txt", "uncommitted\n");
  const [first, second, conflict] = [pause(), pause(), pause()];
  play(model, {
    go: [
      delegates(inWorktree("one"), inWorktree("two")),
      { ...conflict, ...delegates({ task: "Resolve.", name: "two" }) },
      "Done.",
    ],
    one: [shellCall("echo one > a.txt; cp draft.txt copy.txt"), first],
    two: [
      shellCall("echo two > a.txt; echo two > b.txt"),
      second,
      shellCall("grep -c '^<<<' a.txt && echo both > a.txt"),
      "Resolved.",
    ],
  });
  const view = await attach(sandbox, "p", { settings: { approvalMode: "auto" } });
  const ended = converse(view, "go");
  await expect.poll(() => existsSync(join(sandbox.folder("p-one"), "config.toml")), { interval: 5 }).toBe(true);
  expect(recordedParent(sandbox.folder("p-one"))).toBe("p");
  await Promise.all([first.reached, second.reached]);
  expect(main.read("a.txt")).toBe("old\n");
  first.open();
  await expect.poll(() => resultsIn(sandbox, "p")).toHaveLength(1);
  second.open();
  await conflict.reached;
  expect([main.read("a.txt"), main.read("copy.txt"), main.has("b.txt")]).toEqual(["one\n", "uncommitted\n", false]);
  conflict.open();
  await ended;
  expect(resultsIn(sandbox, "p")).toMatchObject([
    { status: "ok", content: expect.stringContaining("is merged: 2 files +2 -1 (a.txt, copy.txt)") },
    { status: "failed", content: expect.stringContaining("conflict: a.txt (both changed it in the same place)") },
    { status: "ok", content: expect.stringContaining("(a.txt, b.txt)") },
  ]);
  expect(main.read("a.txt")).toBe("both\n");
  await view.submit("/rewind 1 --yes");
  expect(main.git("status", "--short")).toBe("?? draft.txt\n");
});

test("deleting a parent asks about its subagents' unmerged work, and one that is kept keeps the worktree that it merges into", async () => {
  const { model, sandbox, main } = await createRepository({ "a.txt": "old\n" });
  play(model, { go: [delegates(inWorktree("one")), "Done."], one: [shellCall("touch half.txt"), { status: 400 }] });
  await sandbox.run("segue", ["-n", "--worktree", "--name", "p", "go"]);
  await onlyLive(sandbox);
  const [view, asked, answers] = [await attach(sandbox, "here"), [], ["yes", "no", "keep", "yes", "yes"]];
  view.handlers.ask = async ({ text }) => asked.push(text) && answers.shift();

  expect(await command(view, "/delete p")).toBe("Not deleted.");
  expect(asked).toEqual([
    expect.stringContaining("and so do the files there that git ignores."),
    expect.stringContaining("branch p-one has unmerged work in 1 file (half.txt)"),
  ]);
  expect(await command(view, "/delete p")).toBe("Deleted p, and kept its 1 subagent.");
  expect((await sandbox.run("segue", ["-n", "--name", "p-one", "/merge --yes"])).stdout).toContain("Merged 1 file");
  await view.submit("/delete p-one");
  expect(asked.at(-1)).toContain("branch p has unmerged work in 1 file (half.txt)");
  expect(main.git("branch")).toBe("* main\n");
});

test("outside a repository, the model is told why there is no worktree", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(delegates(inWorktree("one")), "Done.");
  expect((await sandbox.run("segue", ["-n", "go"])).stdout).toContain("A worktree needs a git repository");
});
