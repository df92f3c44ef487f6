import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { command, converse } from "../support/view.ts";
import { promptsIn } from "../support/world.ts";
import { createWork, needsGit, treeOf } from "./support.ts";

needsGit();

test("/checkpoint restores the agent's changes since a point, and resets nothing of the user's", async () => {
  const { sandbox, view, turn, tree, path } = await createWork({ a: "0\n" }, { repository: true });
  await turn("one", "echo 1 > a");
  expect(await command(view, "/checkpoint create --include-dirty")).toContain("Checkpoint 1");
  await turn("two", "echo 2 > a; touch b");
  sandbox.write("mine", "");
  const repository = treeOf(path(".git"));
  expect([await command(view, "/checkpoint list"), await command(view, "/checkpoint diff 1")]).toEqual(
    [/^1 +cp1/, /-1\n\+2/].map((text) => expect.stringMatching(text)),
  );
  await view.submit("/checkpoint restore 1 --include-dirty");
  expect([tree(), treeOf(path(".git")), promptsIn(sandbox.log("c"))]).toEqual([
    { a: "644 1\n", mine: "644 " },
    repository,
    ["one", "two"],
  ]);
  await expect(view.submit("/checkpoint restore 7")).rejects.toThrow("no checkpoint 7");
});

test("/backtrack goes back to its own marks, gptme's and a count, gives the reason, and leaves the files", async () => {
  const { sandbox, view, turn, model, exists } = await createWork();
  sandbox.write(
    join(sandbox.folder("c"), "conv-checkpoints.jsonl"),
    '{"index": 3, "label": "theirs", "timestamp": "2026-01-01T10:00:00"}\n',
  );
  await turn("one");
  await turn("two");
  await view.submit("/backtrack mark good");
  await turn("three", "touch a");
  expect(await command(view, "/backtrack list")).toMatch(/3 messages +theirs.*\n5 messages +good/);
  await view.submit('/backtrack good --reason "wrong way"');
  await converse(view, "four");
  expect([promptsIn(sandbox.log("c")), exists("a")]).toEqual([["one", "two", "four"], true]);
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/still in these files: a.*wrong way/s);
  await view.submit("/backtrack theirs");
  expect(promptsIn(sandbox.log("c"))).toEqual(["one"]);
  await view.submit("/backtrack 0");
  expect(sandbox.log("c")).toHaveLength(1);
});

test("/commit shows the model's message, and on approval commits the agent's files alone", async () => {
  const { sandbox, view, turn, model, git } = await createWork(
    { a: "0\n", gone: "x", staged: "0\n" },
    { repository: true },
  );
  await turn("add things", "echo 1 > a; echo new > '[b] c'; rm gone; echo KEY=hush > .env");
  sandbox.write("staged", "mine\n");
  git("add", "staged");
  const answers = ["no", "edit", "Add it's $things\n\nBecause.", "yes"];
  const asked = [];
  view.handlers.ask = async ({ text }) => asked.push(text) && answers.shift();
  model.reply("Add things", "```\nAdd things\n```");
  expect(await command(view, "/commit")).toBe("Nothing was committed.");
  await view.submit("/commit");
  expect(asked[1]).toMatch(/^Commit a, gone, \[b\] c, with this message\?\n\nAdd things$/);
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/first.*add things.*-0\n\+1.*\+new/s);
  expect([git("log", "-1", "--format=%B", "--name-status"), git("status", "--short")]).toEqual([
    "Add it's $things\n\nBecause.\n\n\nA\t[b] c\nM\ta\nD\tgone\n",
    "M  staged\n?? .env\n",
  ]);
});

test("a hook that refuses the commit is shown", async () => {
  const { sandbox, view, turn, model, git } = await createWork({ a: "0\n" }, { repository: true });
  chmodSync(sandbox.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint fails; exit 1"), 0o755);
  await turn("go", "echo 1 > a");
  model.reply("Change a");
  await expect(view.submit("/commit --yes")).rejects.toThrow("lint fails");
  expect(git("log", "--format=%s")).toBe("first\n");
});
