import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { needsSsh } from "../machines/support.ts";
import { needsSandbox } from "../sandbox/support.ts";
import { expectInstallWorks, worldWithRepository } from "./support.ts";

needsSandbox();
needsSsh();

test("installed from git, every program runs and the web UI is served", async () => {
  const world = await worldWithRepository();
  const { sandbox, run, repository } = world;
  const prefix = join(sandbox.root, "prefix");
  mkdirSync(prefix);
  await run("npm", ["install", "--global", "--prefix", prefix, `git+file://${encodeURI(repository)}`]);
  rmSync(repository, { recursive: true });
  await expectInstallWorks(world, prefix);
});
