import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { openEditor } from "../acp/editor.ts";
import { twoMachines } from "../machines/support.ts";
import { openTerminal } from "../support/pty.ts";
import { createWorld, shellCall } from "../support/world.ts";

const checkout = join(import.meta.dirname, "../..");
export const { name, version, bin } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const MOST_INSTALLED_BYTES = 15_000_000;

/** How to reach the registry. `npm run` has put the paths of the user's npmrc and cache among these. */
const npmSettings = Object.fromEntries(
  Object.entries(process.env).filter(([key]) =>
    /^(npm_config_(userconfig|globalconfig|cache|registry|cafile)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS)$/i.test(key),
  ),
);

/** A sandbox with a git repository of the working tree, so that this checkout and its dist/ are left alone. */
export async function worldWithRepository() {
  const quick = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" };
  const { model, sandbox } = await createWorld({ ...npmSettings, ...quick });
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

/** A command runs under segue-sandbox, and segue-worker reads a page. */
async function expectHelpersWork({ model, run }, installed) {
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<h2>A page</h2>"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const browse = { calls: [{ name: "browser", input: { url: `http://127.0.0.1:${site.address().port}/` } }] };
  model.reply(browse, "Read.", shellCall("cat /proc/[0-9]*/comm"), "Ran.");
  await run(installed("segue"), ["-n", "--allow-hosts", "127.0.0.1", "read"]);
  expect(model.requests.at(-1).texts.at(-1)).toContain("## A page");
  await run(installed("segue"), ["-n", "--approvals", "sandbox", "run"]);
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/^segue-sandbox$/m);
}

/** segue-link serves another machine's hosts. Where there is none, a move installs this build there. */
async function expectLinkWorks(world, installed) {
  const { box, ssh } = await twoMachines(world);
  const segue = async (...args) => (await world.run(installed("segue"), ["-n", ...args])).stdout;
  ssh.link(`exec ${installed("segue-link")}`);
  box.model.reply("Answered there.", "Checked.", "Moved there.");
  expect(await segue("--on", "box", "-w", box.workspace, "hello")).toContain("Answered there.");
  ssh.uninstall();
  expect(await segue("--name", "moving", "hello", "-", "/move box:work --yes", "-", "on")).toContain("Moved there.");
}

export async function expectInstallWorks(world, prefix) {
  const { sandbox, run } = world;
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

  await expectHelpersWork(world, installed);
  await expectLinkWorks(world, installed);

  const files = readdirSync(folder, { recursive: true });
  expect(files).toEqual(expect.arrayContaining(["LICENSE", "dist/THIRD-PARTY-NOTICES.txt"]));
  expect(files.filter((path) => /^(node_modules|src|test|scripts)\b/.test(path))).toEqual([]);
  expect(files.reduce((sum, path) => sum + statSync(join(folder, path)).size, 0)).toBeLessThan(MOST_INSTALLED_BYTES);
}
