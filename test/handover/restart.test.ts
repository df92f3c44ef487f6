import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/pty.ts";
import { dist, isAlive } from "../support/sandbox.ts";
import { attach } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";

const RESTARTS = Number(process.env.SEGUE_TEST_RESTARTS ?? 5);

/** The command lines of a process's children and their children, but for hosts, which are no part of a view. */
function descendants(pid) {
  const all = execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).trim().split("\n");
  const children = all
    .map((line) => /(\d+) +(\d+) (.*)/.exec(line))
    .filter(([, , parent, args]) => +parent === pid && /segue(-tui)?\.cjs/.test(args));
  return children.flatMap(([, child, , args]) => [{ pid: +child, args }, ...descendants(+child)]);
}

async function restart(terminal, watcher) {
  const { epoch } = watcher.state;
  terminal.enter("/restart");
  await expect.poll(() => watcher.state.epoch !== epoch && watcher.state.views.length).toBe(2);
}

async function openWatched(sandbox, name, args) {
  const terminal = openTerminal(sandbox, name, [...args, "--name", "c"]);
  await expect.poll(() => sandbox.hostPid("c")).toBeDefined();
  const watcher = await attach(sandbox, "c", { kind: "web" });
  await expect.poll(() => watcher.state.views.length).toBe(2);
  return { terminal, watcher };
}

test("/restart keeps the saved model, replays no prompt, and leaves no pile of processes", {
  timeout: 600_000,
}, async () => {
  needs("ps");
  const { model, sandbox } = await createWorld();
  const { terminal, watcher } = await openWatched(sandbox, "segue", [
    "-m",
    "local/a",
    "-y",
    "--show-hidden",
    "launch prompt",
  ]);
  await terminal.waitFor("Echo: launch prompt");
  terminal.enter("/model local/b");
  terminal.enter("/approvals ask");
  for (let count = 0; count < RESTARTS; count++) await restart(terminal, watcher);
  terminal.enter("afterwards");
  await terminal.waitFor("Echo: afterwards");

  expect(model.requests.map(({ body }) => body.model)).toEqual(["a", "b"]);
  expect([promptsIn(sandbox.log("c")), watcher.state.permissions.mode]).toEqual([
    ["launch prompt", "afterwards"],
    "ask",
  ]);
  expect(descendants(terminal.pid)).toMatchObject([
    { args: expect.stringMatching(/segue\.cjs --name=c --show-hidden$/) },
  ]);
  expect(sandbox.daemons()).toHaveLength(1);
  terminal.enter("/exit");
  expect(await terminal.exited).toBe(0);
});

test("a restart after a switch opens the interface that the user is in, without the first one's flags", async () => {
  needs("ps");
  const { sandbox } = await createWorld();
  const { terminal, watcher } = await openWatched(sandbox, "segue", ["--show-hidden", "-v"]);
  terminal.enter("/restart tui");
  await expect.poll(terminal.isAltScreen).toBe(true);
  await restart(terminal, watcher);
  await expect.poll(terminal.isAltScreen).toBe(true);
  const [child] = descendants(terminal.pid);
  expect(child.args).toMatch(/segue-tui\.cjs --name=c --verbose$/);

  terminal.hangUp();
  await expect.poll(() => [terminal.pid, child.pid].filter(isAlive)).toEqual([]);
});

test("a restart runs the code and the config that are on disk now", async () => {
  const { model, sandbox } = await createWorld();
  const copy = join(sandbox.root, "programs");
  cpSync(dist, copy, { recursive: true });
  const { terminal, watcher } = await openWatched(sandbox, process.execPath, [join(copy, "segue.cjs")]);
  for (const bundle of ["host", "terminal"]) {
    const file = join(copy, `${bundle}.cjs`);
    writeFileSync(
      file,
      `process.getBuiltinModule("fs").writeFileSync(${JSON.stringify(join(sandbox.root, bundle))}, "fresh");${readFileSync(file, "utf8")}`,
    );
  }
  sandbox.write("AGENTS.md", "A new rule.");
  await restart(terminal, watcher);
  terminal.enter("hello");
  await terminal.waitFor("Echo: hello");

  expect(["host", "terminal"].map((bundle) => readFileSync(join(sandbox.root, bundle), "utf8"))).toEqual([
    "fresh",
    "fresh",
  ]);
  expect(model.requests[0].texts[0]).toContain("A new rule.");
});

test("keys typed during a restart are not lost", async () => {
  needs("ps");
  const { sandbox } = await createWorld();
  const { terminal } = await openWatched(sandbox, "segue", []);
  await terminal.waitFor("mock");
  terminal.type("/restart\rtyped ");
  await expect.poll(() => descendants(terminal.pid)).toHaveLength(1);
  terminal.enter("meanwhile");
  await terminal.waitFor("Echo: typed meanwhile");
});

test("a terminal that is closed mid-reply and opened again by name has the reply, the chain and the draft", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["From the first word ", held, "to the last."] }, shellCall("touch made"), "Made it.");
  const first = openTerminal(sandbox, "segue", ["--name", "c", "one", "-", "chained"]);
  await first.waitFor("From the first word");
  first.type("half a thought");
  await expect.poll(() => readFileSync(join(sandbox.folder("c"), "segue.json"), "utf8")).toContain("half a thought");
  first.hangUp();
  await first.exited;

  const second = openTerminal(sandbox, "segue-tui", ["-n", "c"]);
  for (const text of ["From the first word", "chained", "half a thought"]) await second.waitFor(text);
  held.open();
  await second.waitFor(/touch made[\s\S]*\by\b/);
  second.type("y");
  await second.waitFor("Made it.");
  second.enter(", finished");
  await second.waitFor("Echo: half a thought, finished");
  expect(promptsIn(sandbox.log("c"))).toEqual(["one", "chained", "half a thought, finished"]);
});

test("a command in a chain of prompts runs in its place", async () => {
  const { model, sandbox } = await createWorld();
  const terminal = openTerminal(sandbox, "segue", [
    "one",
    "-",
    "two",
    "-",
    "/model local/b",
    "-",
    "three",
    "-",
    "/exit",
  ]);
  expect(await terminal.exited).toBe(0);
  expect(model.requests.map(({ body }) => body.model)).toEqual(["mock", "mock", "b"]);
});
