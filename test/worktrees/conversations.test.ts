import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLink } from "../../src/client/open.ts";
import { findProgram } from "../../src/config/programs.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { worktreesFolder } from "../../src/config/worktree.ts";
import { needsGit, treeOf } from "../rewind/support.ts";
import { needsSandbox } from "../sandbox/support.ts";
import { openTerminal } from "../support/pty.ts";
import { startServer } from "../support/server.ts";
import { attach, command, converse, hostsOf, noticesOf } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { checkoutAt, createRepository, worktreeOf } from "./support.ts";

needsGit();

const setup = (line) => `[plugin.segue]\nworktree_setup = '''${line}'''\n`;
const trust = ({ places }, workspace) => trustProject(places, loadProjectConfig(places, workspace));

async function begin({ sandbox, site }, id = "c") {
  const launch = { conversation: id, worktree: "commit", settings: { workspace: sandbox.workspace } };
  const view = await openLink({ site, hosts: hostsOf(sandbox) }, launch, "cli");
  onTestFinished(() => view.close());
  return { view, side: checkoutAt(sandbox, view.state.settings.workspace) };
}

test("--worktree is refused with the cause, and leaves nothing behind", async () => {
  const { sandbox, main } = await createRepository({});
  const refusal = async (...args) => {
    const { code, stderr } = await sandbox.run("segue", ["-n", "--worktree", ...args, "go"]);
    expect(code).toBe(2);
    return stderr;
  };
  expect(await refusal("-w", sandbox.home)).toContain(`${sandbox.home} is not in one`);
  expect(await refusal()).toContain("has no commit yet");
  expect([sandbox.places.logs, worktreesFolder(sandbox.places)].filter(existsSync)).toEqual([]);

  main.git("commit", "-qm", "first", "--allow-empty");
  const view = await attach(sandbox, "live");
  expect(await refusal("--name", "live")).toContain("live has begun without one");
  await expect(view.submit("/merge")).rejects.toThrow("works in no worktree");
});

test("a script works in a subfolder of its worktree, after a setup that waits for trust, and merges only with --yes", async () => {
  const { model, sandbox, main } = await createRepository({ "pkg/a.txt": "one\n" });
  main.write("pkg/gptme.toml", setup('echo "$SEGUE_CHECKOUT" >> ready; echo broken; exit 3'));
  const run = (...args) => sandbox.run("segue", ["-n", "-w", "pkg", ...args]);
  model.reply(shellCall("echo two > a.txt; echo new > ../top.txt"), "Done.");
  const shown = await run("--worktree", "--name", "c", "go", "-", "/merge");
  const side = worktreeOf(sandbox, "c");
  expect(shown.stdout).toMatch(/-one\n\+two.*Merge 2 files \+2 -1 into .*work \(main\)\?\nNothing was merged/s);
  expect(shown.stderr).toContain("in a new worktree, run: echo");
  expect([side.has("pkg/ready"), main.read("pkg/a.txt")]).toEqual([false, "one\n"]);

  trust(sandbox, main.path("pkg"));
  const merged = await run("-r", "!cat ready", "-", "again", "-", "/merge --yes");
  expect([merged.code, merged.stderr]).toEqual([0, expect.stringMatching(/failed with exit code 3.*\nbroken/)]);
  expect(model.requests.at(-1).texts.join()).toContain("failed with exit code 3");
  expect(side.read("pkg/ready")).toBe(`${main.path("pkg")}\n`);
  expect(main.git("status", "-s")).toBe(" M pkg/a.txt\n?? pkg/gptme.toml\n?? top.txt\n");

  main.write("pkg/a.txt", "mine\n");
  side.write("pkg/a.txt", "theirs\n");
  expect(await run("--worktree", "--name", "c", "/merge --yes")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("pkg/a.txt conflicts: both changed it in the same place."),
  });
});

test("after a kill, a setup is not run again and a merge is finished", async () => {
  const world = await createRepository({ "gptme.toml": setup("echo ran >> ../count; sleep 600"), "old.txt": "old\n" });
  const { sandbox, main } = world;
  trust(sandbox, main.root);
  const { view, side } = await begin(world);
  await view.submit("go");
  await expect.poll(() => side.has("../count") && side.read("../count")).toBe("ran\n");
  view.close();
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
  // This git kills its host when a merge has removed files and is about to write the others.
  const killer = `[ -e "$GIT_DIR/../unfinished.json" ] && kill -9 $PPID\nexec ${findProgram("git", main.root, sandbox.env)} "$@"`;
  main.write("../bin/git", `#!/bin/sh\n${killer}\n`, 0o755);
  const second = await attach(sandbox, "c", { env: { PATH: `${main.path("../bin")}:${sandbox.env.PATH}` } });
  await converse(second, "again");
  expect([side.read("../count"), noticesOf(second)]).toEqual(["ran\n", expect.stringContaining("was cut off")]);

  rmSync(side.path("old.txt"));
  side.write("new.txt", "new\n");
  second.subscribe(() => second.status.kind === "reconnecting" && second.close());
  second.submit("/merge --yes").catch(() => {});
  await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
  expect([main.has("old.txt"), main.has("new.txt")]).toEqual([false, false]);
  const third = await attach(sandbox, "c");
  expect(noticesOf(third)).toContain("in the middle of a merge, which is finished now");
  expect(treeOf(main.root)).toEqual(treeOf(side.root));
  expect(await command(third, "/merge")).toContain("lacks nothing");
});

test("a kill while a worktree is being made leaves nothing for long, and a terminal starts another host", async () => {
  const { sandbox, main } = await createRepository({ "a.txt": "a\n" });
  const armed = sandbox.write("../armed", "");
  const killer = `case "$*" in *read-tree*) rm ${armed} && kill -9 $PPID && exit;; esac`;
  main.write("../bin/git", `#!/bin/sh\n${killer}\nexec ${findProgram("git", main.root, sandbox.env)} "$@"\n`, 0o755);
  const env = { PATH: `${main.path("../bin")}:${sandbox.env.PATH}` };
  await sandbox.run("segue", ["-n", "--worktree", "--name", "lost", "go"], { env });
  expect(main.git("branch")).toBe("+ lost\n* main\n");

  sandbox.write(armed, "");
  await openTerminal(sandbox, "segue", ["--worktree", "--name", "c"], { env }).waitFor("work on c");
  expect([existsSync(armed), main.git("branch")]).toEqual([false, "+ c\n* main\n"]);
  expect(worktreeOf(sandbox, "c").read("a.txt")).toBe("a\n");
});

test("a worktree goes with the last conversation that has it, and the API asks for force if work is unmerged", async () => {
  const world = await createRepository({ "a.txt": "one\n" });
  const { sandbox, main } = world;
  const [{ view, side }, byHand] = [await begin(world), await begin(world, "d")];
  side.write("a.txt", "two\n");
  await view.submit("/fork copy");
  byHand.view.close();
  await hostsOf(sandbox).stop("d", "stop");
  rmSync(byHand.side.root, { recursive: true });
  await view.submit("/delete d --force");
  await view.submit("/delete --force");
  expect([side.read("a.txt"), existsSync(dirname(byHand.side.root))]).toEqual(["two\n", false]);

  const server = await startServer(sandbox);
  const remove = (query) => server.fetch(`/api/v2/conversations/copy${query}`, { method: "DELETE" });
  const refused = await remove("");
  expect([refused.status, (await refused.json()).error]).toEqual([409, expect.stringContaining("1 file (a.txt)")]);
  expect((await remove("?force=true")).status).toBe(200);
  expect([readdirSync(worktreesFolder(sandbox.places)), main.git("branch")]).toEqual([[".locks"], "* main\n"]);
  expect(main.has(".git/worktrees")).toBe(false);
});

describe("in the sandbox", () => {
  needsSandbox();

  test("a commit from a subfolder works, and neither the setup nor the agent can write to the checkout", async () => {
    const { model, sandbox, main } = await createRepository({
      "pkg/gptme.toml": setup('touch set-up "$SEGUE_CHECKOUT/escaped"'),
      "top.txt": "top\n",
    });
    trust(sandbox, main.path("pkg"));
    const tries = `touch ${main.path("escaped")} ../../.segue/given-up; echo x > ../.git`;
    model.reply(shellCall(`echo new > b.txt && git add b.txt && git commit -qam mine; ${tries}`), "Done.");
    const args = ["-n", "--worktree", "--name", "c", "--approvals", "sandbox", "go", "-", "/merge --yes"];
    expect((await sandbox.run("segue", args, { cwd: main.path("pkg") })).code).toBe(0);
    const side = worktreeOf(sandbox, "c");
    expect(main.git("show", "--format=%s", "--name-status", "c")).toBe("mine\n\nA\tpkg/b.txt\n");
    expect([side.has("pkg/set-up"), side.has("../.segue/given-up")]).toEqual([true, false]);
    expect([side.git("status", "-sb"), main.git("status", "-s")]).toEqual(["## c\n?? pkg/set-up\n", "?? pkg/b.txt\n"]);
  });
});
