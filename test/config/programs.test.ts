import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram, pathOutside } from "../../src/config/programs.ts";
import { createSandbox } from "../support/sandbox.ts";

async function withProgramOutside() {
  const { root, workspace, write } = await createSandbox();
  const bin = join(root, "tools/bin");
  chmodSync(write(join(bin, "git"), "#!/bin/sh\n"), 0o755);
  const trusted = (PATH) => [findProgram("git", workspace, { PATH }), pathOutside(workspace, { PATH })];
  return { root, workspace, bin, trusted };
}

test("a folder of PATH is trusted outside the workspace, through a link too", async () => {
  const { root, bin, trusted } = await withProgramOutside();
  symlinkSync("tools", join(root, "linked"));
  for (const folder of [bin, join(root, "linked/bin")]) expect(trusted(folder)).toEqual([join(folder, "git"), folder]);
});

test("a folder of PATH is not reached through the workspace, where the way to it could be changed", async () => {
  const { root, workspace, bin, trusted } = await withProgramOutside();
  symlinkSync(join(root, "tools"), join(workspace, "result"));
  expect(trusted(join(workspace, "result/bin"))).toEqual([null, ""]);
  mkdirSync(join(workspace, "scripts"));
  expect(trusted(`${workspace}/scripts/../../tools/bin`)).toEqual([join(bin, "git"), ""]);
});

test("a link outside that leads through the workspace is not trusted, be it a folder's or the program's", async () => {
  const { root, workspace, trusted } = await withProgramOutside();
  symlinkSync(join(root, "tools"), join(workspace, "result"));
  symlinkSync(join(workspace, "result/bin"), join(root, "chain"));
  expect(trusted(join(root, "chain"))).toEqual([null, ""]);
  mkdirSync(join(root, "own"));
  symlinkSync("../chain/git", join(root, "own/git"));
  expect(trusted(join(root, "own"))[0]).toBeNull();
  symlinkSync("loop/loop", join(root, "loop"));
  expect(trusted(join(root, "loop"))[0]).toBeNull();
});

test("in the home folder, a package manager's link to its programs is trusted", async () => {
  const { root, workspace } = await withProgramOutside();
  symlinkSync(join(root, "tools"), join(workspace, ".nix-profile"));
  const PATH = join(workspace, ".nix-profile/bin");
  expect(findProgram("git", workspace, { PATH, HOME: workspace })).toBe(join(PATH, "git"));
});
