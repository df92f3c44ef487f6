import { execFile } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { openEditor } from "../acp/editor.ts";
import { openTerminal } from "../support/pty.ts";
import { createWorld, shellCall } from "../support/world.ts";

const checkout = join(import.meta.dirname, "../..");
const { name, version, bin } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const MOST_INSTALLED_BYTES = 15_000_000;

/** How to reach the registry. `npm run` has put the paths of the user's npmrc and cache among these. */
const npmSettings = Object.fromEntries(
  Object.entries(process.env).filter(([key]) =>
    /^(npm_config_(userconfig|globalconfig|cache|registry|cafile)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i.test(key),
  ),
);

/** A sandbox with a git repository of the working tree, so that this checkout and its dist/ are left alone. */
async function worldWithRepository() {
  const { model, sandbox } = await createWorld({ ...npmSettings, npm_config_prefer_offline: "true" });
  // No folder of this checkout may supply a build tool.
  sandbox.env.PATH = sandbox.env.PATH.split(":")
    .filter((folder) => !/\/node_modules\//.test(folder))
    .join(":");
  const run = (command, args, cwd = sandbox.workspace) => {
    const running = promisify(execFile)(command, args, { cwd, env: sandbox.env });
    running.child.stdin.end();
    return running;
  };
  const repository = join(sandbox.root, "a clone");
  const listed = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], checkout);
  for (const path of listed.stdout.split("\0")) {
    if (path && existsSync(join(checkout, path))) cpSync(join(checkout, path), join(repository, path));
  }
  await run("git", ["init"], repository);
  await run("git", ["add", "."], repository);
  await run("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Test"], repository);
  return { model, sandbox, run, repository };
}

async function expectInstallWorks({ sandbox, run }, prefix) {
  const installed = (program) => join(prefix, "bin", program);
  for (const program of Object.keys(bin)) {
    expect((await run(installed(program), ["--version"])).stdout).toBe(`${program} ${version}\n`);
  }
  expect((await run(installed("segue"), ["-n", "--name", "first", "hello"])).stdout).toContain("Echo: hello");

  const tui = openTerminal(sandbox, installed("segue-tui"), ["--name", "first"]);
  await tui.waitFor("Echo: hello");
  tui.enter("again");
  await tui.waitFor("Echo: again");
  tui.enter("/exit");
  expect(await tui.exited).toBe(0);

  const editor = await openEditor(sandbox, { program: installed("segue-acp") });
  const thread = await editor.load("first");
  expect(await thread.prompt("from the editor")).toBe("end_turn");
  expect(thread.text()).toMatch(/Echo: hello.*Echo: again.*Echo: from the editor/s);

  const origin = `http://127.0.0.1:${sandbox.env.GPTME_SERVER_PORT}`;
  await openTerminal(sandbox, installed("segue-server")).waitFor(origin);
  const assets = (await (await fetch(origin)).text()).match(/\/assets\/[^"]+/g);
  expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
  const folder = join(prefix, "lib/node_modules", name);
  for (const asset of assets) {
    const served = Buffer.from(await (await fetch(origin + asset)).arrayBuffer());
    expect(served.equals(readFileSync(join(folder, "dist/web", asset))), asset).toBe(true);
  }

  const files = readdirSync(folder, { recursive: true });
  expect(files).toEqual(expect.arrayContaining(["LICENSE", "dist/THIRD-PARTY-NOTICES.txt"]));
  expect(files.filter((path) => /^(node_modules|src|test|scripts)\b/.test(path))).toEqual([]);
  expect(files.reduce((sum, path) => sum + statSync(join(folder, path)).size, 0)).toBeLessThan(MOST_INSTALLED_BYTES);
}

test("npm start on a fresh clone installs, builds and runs Segue where the user is, and builds again only after a change", async () => {
  const { model, sandbox, run, repository } = await worldWithRepository();
  const start = (...args) => run("npm", ["--prefix", repository, "--silent", "start", "--", ...args]);

  model.reply(shellCall('echo "in $PWD, with [$npm_package_name$npm_config_prefix] and $PATH."'), "Done.");
  const first = await start("-n", "where are you?");
  expect(first.stderr).toMatch(/Installing.*Building/s);
  expect(first.stdout).toContain("Done.");
  expect(model.requests.at(-1).texts.join("\n")).toContain(`in ${sandbox.workspace}, with [] and ${sandbox.env.PATH}.`);

  expect(await start("--version")).toEqual({ stdout: `segue ${version}\n`, stderr: "" });
  appendFileSync(join(repository, "src/bin/segue.ts"), 'console.log("changed");\n');
  expect(await start("--version")).toEqual({ stdout: `segue ${version}\nchanged\n`, stderr: "Building Segue…\n" });
});

test("installed from npm pack's tarball, all four programs run and the web UI is served", async () => {
  const world = await worldWithRepository();
  const { sandbox, run, repository } = world;
  await run("npm", ["pack", "--pack-destination", sandbox.root], repository);
  rmSync(repository, { recursive: true });
  const prefix = join(sandbox.root, "prefix");
  await run("npm", ["install", "--global", "--prefix", prefix, join(sandbox.root, `${name}-${version}.tgz`)]);
  await expectInstallWorks(world, prefix);
});

test("installed from git, all four programs run and the web UI is served", async () => {
  const world = await worldWithRepository();
  const { sandbox, run, repository } = world;
  const prefix = join(sandbox.root, "prefix");
  mkdirSync(prefix);
  await run("npm", ["install", "--global", "--prefix", prefix, `git+file://${encodeURI(repository)}`]);
  rmSync(repository, { recursive: true });
  await expectInstallWorks(world, prefix);
});
