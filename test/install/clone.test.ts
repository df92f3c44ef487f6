import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needsSsh } from "../machines/support.ts";
import { needsSandbox } from "../sandbox/support.ts";
import { shellCall } from "../support/world.ts";
import { expectInstallWorks, name, version, worldWithRepository } from "./support.ts";

needsSandbox();
needsSsh();

// One test, since installing the build tools is most of its time.
test("a fresh clone runs by npm start where the user is, builds again only after a change, and packs a tarball in which every program runs", async () => {
  const world = await worldWithRepository();
  const { model, sandbox, run, repository } = world;
  const start = (...args) => run("npm", ["--prefix", repository, "--silent", "start", "--", ...args]);

  model.reply(shellCall('echo "in $PWD, with [$npm_package_name$npm_config_prefix] and $PATH."'), "Done.");
  const first = await start("-n", "where are you?");
  expect(first.stderr).toMatch(/Installing.*Building/s);
  expect(first.stdout).toContain("Done.");
  expect(model.requests.at(-1).texts.join("\n")).toContain(`in ${sandbox.workspace}, with [] and ${sandbox.env.PATH}.`);

  expect(await start("--version")).toEqual({ stdout: `segue ${version}\n`, stderr: "" });
  await run("npm", ["pack", "--pack-destination", sandbox.root], repository);
  appendFileSync(join(repository, "src/bin/segue.ts"), 'console.log("changed");\n');
  expect(await start("--version")).toEqual({ stdout: `segue ${version}\nchanged\n`, stderr: "Building Segue…\n" });

  rmSync(repository, { recursive: true });
  const prefix = join(sandbox.root, "prefix");
  await run("npm", ["install", "--global", "--prefix", prefix, join(sandbox.root, `${name}-${version}.tgz`)]);
  await expectInstallWorks(world, prefix);
});
