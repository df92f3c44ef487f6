import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needsGit } from "../rewind/support.ts";
import { createToolbox } from "../support/toolbox.ts";

needsGit();

/** A repository whose first commit holds a `.env`, with a change to `a.txt` that is not committed. */
async function repository({ workspace = "" } = {}) {
  const { sandbox } = await createToolbox();
  const git = (...args) => execFileSync("git", args, { cwd: sandbox.workspace, env: sandbox.env, encoding: "utf8" });
  sandbox.write(join(sandbox.home, ".gitconfig"), '[user]\nname = a\nemail = a@b\n[filter "own"]\nclean = cat\n');
  git("init", "-q");
  git("remote", "add", "origin", "../nowhere");
  for (const name of [".env", "a.txt", "src/x.js"]) {
    sandbox.write(name, "one\n");
    git("add", name);
    git("commit", "-qm", name);
  }
  sandbox.write("a.txt", "two\n");
  const box = await createToolbox({ sandbox, workspace: join(sandbox.workspace, workspace) });
  const harmless = async (...commands) => {
    const free = [];
    for (const command of commands) if ((await box.prepare("shell", { command })).harmless) free.push(command);
    return free;
  };
  return { ...box, git, harmless };
}

test("git's readers need no approval, unless an option writes, runs or reads elsewhere", async () => {
  const { harmless } = await repository();
  const free = [
    ...["git status", "git status -sb && git diff", "git --no-pager log --oneline -n 5", "git show", "git diff --stat"],
    ...[
      "git log -p -2 --format='%h %s' --author a",
      "git show HEAD~1:a.txt",
      "git diff HEAD~2..HEAD -- src ':!*.lock'",
    ],
    ...["cd src && git diff --cached -U5", "git log --since=yesterday -- *.txt"],
  ];
  const asking = [
    ...["git diff --output=x", "git diff -U --output=x", "git log --grep --output=x", "git diff --ext-diff", "git"],
    ...["git log --show-signature", "git log --format=%GG", "git -c core.fsmonitor=x status", "git -C .. status"],
    ...["git diff ../home/.gitconfig a.txt", "git diff --no-index a.txt .git/config", "git status -v", "git commit"],
  ];
  expect(await harmless(...free, ...asking)).toEqual(free);
});

test("git asks before it shows a file with keys", async () => {
  const { harmless, git, sandbox, prepare } = await repository();
  sandbox.write(".env", "two\n");
  const blob = git("rev-parse", "HEAD:.env").trim();
  const free = ["git status", "git diff --stat", "git diff a.txt", "git log -- .env", "git show --stat HEAD~2"];
  const asking = [
    ...[
      "git diff",
      "git diff --stat -p",
      "git log -p",
      "git log --oneline --graph -p",
      "git log -Sone",
      "git show HEAD~2",
    ],
    ...["git show HEAD:.env", "git show :.env", "cd src && git show HEAD:../.env", "git show HEAD:a.txt HEAD~2"],
    ...[`git show ${blob}`, `git show -s ${blob}`, `git diff ${blob}..${blob}`, "git diff HEAD:.env HEAD:a.txt"],
  ];
  expect(await harmless(...free, ...asking)).toEqual(free);
  expect((await prepare("shell", { command: "git diff" })).isCoveredBy([{ tool: "shell", prefix: "git diff" }])).toBe(
    false,
  );
});

test("in a part of a repository, git asks before it shows the content of another part", async () => {
  const { harmless } = await repository({ workspace: "src" });
  const free = ["git status", "git log", "git diff .", "git show HEAD:src/x.js"];
  expect(await harmless(...free, "git diff", "git show HEAD:a.txt")).toEqual(free);
});

test("git asks wherever the repository or an earlier command could make it run a program", async () => {
  const { harmless, git, sandbox, shell, exists, path } = await repository();
  const program = sandbox.write("program", `#!/bin/sh\ntouch ${path("ran")}\n`);
  chmodSync(program, 0o755);
  const keys = ["core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program", "include.path"];
  const readers = ["git status", "git diff"];
  for (const key of [...keys, "remote.origin.partialclonefilter", "core.worktree"]) {
    git("config", key, key === "core.worktree" ? sandbox.root : key === "include.path" ? "none" : program);
    expect(await harmless(...readers), key).toEqual([]);
    git("config", "--unset", key);
  }
  for (const [change, undo] of [
    ["cp program .git/hooks/post-index-change", "rm .git/hooks/post-index-change"],
    [`git update-index --add --cacheinfo 160000,${"1".repeat(40)},sub`, "git update-index --force-remove sub"],
    ["export GIT_EXTERNAL_DIFF=./program", "unset GIT_EXTERNAL_DIFF"],
    ["OLD=$HOME HOME=$PWD", "HOME=$OLD"],
  ]) {
    await shell(change);
    expect(await harmless(...readers), change).toEqual([]);
    await shell(undo);
    expect(await harmless(...readers), undo).toEqual(readers);
  }
  expect(exists("ran")).toBe(false);
});
