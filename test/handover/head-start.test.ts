import { spawnSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isSurelyScript } from "../../src/bin/head-start.ts";
import { hostFiles } from "../../src/config/places.ts";
import { flagSpec } from "../../src/handover/flags.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/pty.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

const hasProc = process.platform === "linux";

function childrenOf(pid) {
  const listed = spawnSync("ps", ["-o", "pid=", "--ppid", `${pid}`], { encoding: "utf8" }).stdout;
  return listed.split(/\s+/).filter(Boolean).map(Number);
}

test("a command line is taken for a script's only if its flags say so", () => {
  const flags = flagSpec("cli")
    .options.filter(({ hidden }) => !hidden)
    .flatMap(({ short, long }) => [short ?? [], long].flat());
  const word = fc.constantFrom(...flags, "--", "-", "1", "go");
  const line = fc.tuple(fc.array(word, { maxLength: 3 }), fc.constantFrom("-n", "--non-interactive"));
  let scripts = 0;
  const property = fc.property(line, ([before, flag]) => {
    const spec = flagSpec("cli").configureOutput({ writeOut() {}, writeErr() {} });
    try {
      spec.parse([...before, flag], { from: "user" });
    } catch {
      return;
    }
    if (!isSurelyScript([...before, flag])) return;
    scripts++;
    expect(spec.opts().nonInteractive).toBe(true);
  });
  fc.assert(property, { numRuns: 1000 });
  expect(scripts).toBeGreaterThan(100);
});

test.runIf(hasProc)("the process that a view starts early becomes the host, and has its error log", async () => {
  needs("ps");
  const { sandbox } = await createWorld();
  const terminal = openTerminal(sandbox, "segue", ["--name", "c", "hello"]);
  await terminal.waitFor("Echo: hello");
  const host = sandbox.hostPid("c");
  expect(childrenOf(terminal.pid)).toEqual([host]);
  expect(readlinkSync(`/proc/${host}/fd/2`)).toBe(hostFiles(sandbox.places, "c").log);
});

test.runIf(hasProc)("a view that finds a live host keeps no other process", async () => {
  needs("ps");
  const { sandbox } = await createWorld();
  await converse(await attach(sandbox, "c"), "hello");
  const terminal = openTerminal(sandbox, "segue-tui", ["--name", "c"]);
  await terminal.waitFor("Echo: hello");
  await expect.poll(() => childrenOf(terminal.pid)).toEqual([]);
});
