import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isInside } from "../../src/config/paths.ts";
import { findProgram } from "../../src/config/programs.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { markConflicts, mergeWorktree, previewMerge, unmergedFiles } from "../../src/worktrees/merge.ts";
import { giveUpWork, removeWorktrees, unmergedWork } from "../../src/worktrees/remove.ts";
import { needsGit, numbered, treeOf } from "../rewind/support.ts";
import { createRepository } from "./support.ts";

needsGit();

const TEN = numbered(10);
const pathsOf = ({ changes }) => changes.map(({ path }) => path);

test("a merge brings committed and uncommitted work, keeps the checkout's edits and index, and then only newer work", async () => {
  const { site, main, branchOff } = await createRepository({ "a.txt": TEN, "old/gone.txt": "x\n", "b.txt": "b\n" });
  main.write("a.txt", TEN.replace("line 1\n", "mine\n"));
  main.write("b.txt", "staged\n");
  main.git("add", "b.txt");
  chmodSync(main.path("old/gone.txt"), 0o664);
  const index = main.read(".git/index");
  const side = await branchOff();
  expect(isInside(main.root, side.root)).toBe(false);
  expect([side.read("a.txt"), side.git("status", "-sb")]).toEqual([TEN, "## c\n"]);

  side.write("a.txt", TEN.replace("line 10", "theirs"));
  rmSync(side.path("old"), { recursive: true });
  side.commit();
  side.write("bin/run", "#!/bin/sh\n", 0o755);
  const merge = await mergeWorktree(site, side.worktree);
  expect(pathsOf(merge)).toEqual(["a.txt", "bin/run", "old/gone.txt"]);
  expect(main.read("a.txt")).toBe(TEN.replace("line 1\n", "mine\n").replace("line 10", "theirs"));
  expect([main.has("old"), statSync(main.path("bin/run")).mode & 0o111]).toEqual([false, 0o111]);
  expect([main.read(".git/index"), main.git("rev-list", "--count", "HEAD")]).toEqual([index, "1\n"]);

  // What the user makes of merged work is not merged over.
  rmSync(main.path("bin/run"));
  side.write("a.txt", TEN.replace("line 10", "again"));
  expect(pathsOf(await mergeWorktree(site, side.worktree))).toEqual(["a.txt"]);
  expect([main.read("a.txt").endsWith("line 9\nagain\n"), main.has("bin/run")]).toEqual([true, false]);
  expect(await unmergedFiles(site, side.worktree)).toEqual([]);
});

test("a worktree of the workspace as it stands has its edits, which are not its work", async () => {
  const files = { "pkg/a.txt": TEN, "gone.txt": "x\n", "was/folder": "x\n", ".gitignore": "secret\n" };
  const { sandbox, site, main, branchOff } = await createRepository(files);
  main.write("pkg/a.txt", `${TEN}edited\n`);
  for (const name of ["new é.txt", "secret", "node_modules/x/i.js", "../home/private/folder"]) main.write(name, "n\n");
  for (const name of ["gone.txt", "was"]) rmSync(main.path(name), { recursive: true });
  symlinkSync(join(sandbox.env.HOME, "private"), main.path("was"));
  const side = await branchOff("c", "workspace", main.path("pkg"));
  expect(side.workspace).toBe(side.path("pkg"));
  expect(treeOf(side.root)).toEqual(treeOf(main.root, [".git", "secret", "node_modules"]));
  expect(await unmergedFiles(site, side.worktree)).toEqual([]);

  const inner = await branchOff("d", "workspace", side.workspace);
  inner.write("pkg/a.txt", `first\n${TEN}edited\n`);
  await mergeWorktree(site, inner.worktree);
  expect([side.read("pkg/a.txt"), main.read("pkg/a.txt")]).toEqual([`first\n${TEN}edited\n`, `${TEN}edited\n`]);
  expect(await unmergedFiles(site, side.worktree)).toEqual(["pkg/a.txt"]);
});

test("a conflict changes nothing, and can be resolved in the worktree", async () => {
  const { site, main, branchOff } = await createRepository({ "a.txt": TEN, "b.txt": "b\n", "c.bin": "\0" });
  const side = await branchOff();
  main.write("a.txt", TEN.replace("line 1\n", "top\n").replace("line 5", "mine"));
  side.write("a.txt", TEN.replace("line 5", "theirs"));
  main.write("b.txt", "changed\n");
  rmSync(side.path("b.txt"));
  for (const [at, each] of [main, side].entries())
    for (const name of ["c.bin", "d.txt"]) each.write(name, `${name === "c.bin" ? "\0" : ""}${at}\n`);
  side.write("fine.txt", "fine\n");
  const before = treeOf(main.root);
  expect((await mergeWorktree(site, side.worktree)).conflicts).toEqual([
    { path: "a.txt", why: "both changed it in the same place" },
    { path: "b.txt", why: "the worktree deleted it, and the checkout changed it" },
    { path: "c.bin", why: "both changed it in the same place" },
    { path: "d.txt", why: "both made a file of this name" },
  ]);

  expect((await markConflicts(site, side.worktree)).map(({ isMarked }) => isMarked)).toEqual([
    true,
    false,
    false,
    true,
  ]);
  const marked = side.read("a.txt");
  expect(marked).toMatch(/^top\n.*<<<<<<< worktree\ntheirs\n.*line 5\n=======\nmine\n>>>>>>> checkout\n/s);
  await markConflicts(site, side.worktree);
  expect(side.read("a.txt")).toBe(marked);
  side.write("d.txt", "0\n1\n");
  expect((await mergeWorktree(site, side.worktree)).conflicts).toEqual([
    { path: "a.txt", why: "it still has conflict markers" },
  ]);
  expect(treeOf(main.root)).toEqual(before);

  side.write("a.txt", marked.replace(/<{7}.*>{7} checkout/s, "both"));
  side.write("b.txt", "changed\n");
  expect(pathsOf(await mergeWorktree(site, side.worktree))).toEqual(["a.txt", "c.bin", "d.txt", "fine.txt"]);
  expect(treeOf(main.root)).toEqual(treeOf(side.root));
});

test("only what was shown is merged, and a file too large to merge is named and never deleted", async () => {
  const { site, main, branchOff } = await createRepository({ "a.txt": "a\n", "grows.bin": "small" });
  const side = await branchOff();
  side.write("a.txt", "shown\n");
  truncateSync(side.path("grows.bin"), 21 * 1024 * 1024);
  const { signature: shown } = await previewMerge(site, side.worktree);
  side.write("a.txt", "not shown\n");
  await expect(mergeWorktree(site, side.worktree, { shown })).rejects.toThrow("changed since that was shown");
  expect(main.read("a.txt")).toBe("a\n");
  expect((await mergeWorktree(site, side.worktree)).leftOut).toMatchObject([{ path: "grows.bin" }]);
  expect([main.read("grows.bin"), await unmergedFiles(site, side.worktree)]).toEqual(["small", ["grows.bin"]]);
  side.write("grows.bin", "smaller");
  expect(pathsOf(await mergeWorktree(site, side.worktree))).toEqual(["grows.bin"]);
});

test("the branch has the conversation's name as git allows it, with a number if that is taken", async () => {
  const { main, branchOff } = await createRepository({ "a.txt": "a\n" });
  main.git("branch", "fix/login");
  const made = await Promise.all(["main", "fix", "-my: [plan]?.lock", "my plan", "HEAD"].map((id) => branchOff(id)));
  expect(made.map((side) => side.git("branch", "--show-current").trim()).sort()).toEqual([
    "HEAD-2",
    "fix-2",
    "main-2",
    "my-plan",
    "my-plan-2",
  ]);
});

test("no hook, filter or monitor runs, and a filtered file comes as the checkout has it", async () => {
  const { sandbox, site, main, branchOff } = await createRepository({ "a.txt": "a\n" });
  const ran = join(sandbox.env.HOME, "ran");
  main.git("config", "filter.up.clean", `touch ${ran}; tr a-z A-Z; echo more`);
  main.git("config", "filter.up.smudge", `touch ${ran}; cat`);
  main.git("config", "filter.up.required", "true");
  main.write(".gitattributes", "*.up filter=up\n");
  main.write("big.up", "content\n");
  main.commit();
  for (const hook of ["post-checkout", "reference-transaction", "post-index-change", "monitor"])
    main.write(`.git/hooks/${hook}`, `#!/bin/sh\ntouch ${ran}\n`, 0o755);
  main.git("config", "core.fsmonitor", main.path(".git/hooks/monitor"));
  main.write("a.txt", "uncommitted\n");
  rmSync(ran);

  const [kept, side] = [await branchOff("kept"), await branchOff("c", "workspace")];
  side.write("big.up", "more content\n");
  await mergeWorktree(site, side.worktree);
  await removeWorktrees(site, "c");
  expect([existsSync(ran), side.has("."), kept.read("big.up"), kept.read("a.txt")]).toEqual([
    false,
    false,
    "content\n",
    "a\n",
  ]);
  expect([kept.git("status", "-s"), existsSync(ran)]).toEqual(["", true]);
});

test("a worktree is no way for confined work to choose what the host or the checkout's hooks run", async () => {
  const { site, main, branchOff } = await createRepository({ "scripts/check": "true\n", "pkg/context": "unseen\n" });
  main.write("pkg/context", "trusted\n");
  main.write("pkg/gptme.toml", '[prompt]\ncontext_cmd = "sh context"\n');
  trustProject(site.places, loadProjectConfig(site.places, main.path("pkg")));
  mkdirSync(main.path(".git/hooks"), { recursive: true });
  symlinkSync("../../scripts/check", main.path(".git/hooks/pre-commit"));
  main.write("bin/git", "#!/bin/sh\n", 0o755);
  const side = await branchOff("c", "commit", main.path("pkg"));
  expect([loadProjectConfig(site.places, side.workspace).contextCmd, side.read("pkg/context")]).toEqual([
    "sh context",
    "trusted\n",
  ]);
  expect(findProgram("git", side.workspace, { PATH: main.path("bin") })).toBeNull();
  main.git("worktree", "add", "-q", "../linked");
  main.write("../linked/bin/git", "#!/bin/sh\n", 0o755);
  const ofLinked = await branchOff("d", "commit", main.path("../linked"));
  expect(findProgram("git", ofLinked.workspace, { PATH: main.path("../linked/bin") })).toBeNull();

  for (const name of ["scripts/check", "pkg/context"]) side.write(name, "false\n");
  const { conflicts } = await mergeWorktree(site, side.worktree, { confined: true });
  expect(conflicts).toMatchObject([{ path: "pkg/context" }, { path: "scripts/check" }]);
  expect(main.read("scripts/check")).toBe("true\n");
});

test("unmerged work is removed only once it is given up, and commits keep their branch", async () => {
  const { site, main, branchOff } = await createRepository({ "a.txt": "a\n" });
  const [committed, byHand, mergedByGit] = [await branchOff("c"), await branchOff("d"), await branchOff("e")];
  for (const side of [committed, mergedByGit]) {
    side.write(`${side.worktree.branch}.txt`, "work\n");
    side.commit();
  }
  main.git("merge", "-q", "e");
  rmSync(byHand.root, { recursive: true });
  await expect(mergeWorktree(site, byHand.worktree)).rejects.toThrow(/is gone.*branch d/);
  expect(await unmergedWork(site, ["c", "d", "e"])).toEqual([
    "The worktree of the branch c has unmerged work in 1 file (c.txt).",
  ]);
  for (const id of ["c", "d", "e"]) await removeWorktrees(site, id);
  expect(committed.has("c.txt")).toBe(true);
  giveUpWork(site, ["c"]);
  await removeWorktrees(site, "c");
  expect([main.git("branch"), main.git("worktree", "list").split("\n").length]).toEqual(["  c\n* main\n", 2]);
  expect(readdirSync(join(committed.worktree.home, ".."))).toEqual([".locks"]);
});
