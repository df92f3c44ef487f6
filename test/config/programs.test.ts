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
