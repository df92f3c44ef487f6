import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { dist } from "../test/support/sandbox.ts";
import { attach, converse } from "../test/support/view.ts";
import { shellCall } from "../test/support/world.ts";
import { report } from "./figures.ts";
import { inMB, memory, pssAlone, sum } from "./memory.ts";
import { compose, createScene, NAME, shown, until } from "./scene.ts";

/** Past the writing of the code cache, and whatever else follows a turn. */
const SETTLE_MS = 3000;
/** V8 collects garbage a few times after the last work, and then rests. */
const REST_MS = 25_000;
const FLAT_MB = 10;

async function afterTurn(program) {
  const scene = await createScene();
  await scene.close(await scene.open(program));
  const terminal = await scene.open(program);
  await compose(terminal, "hello");
  terminal.enter();
  await shown(terminal, "Echo: hello");
  await sleep(SETTLE_MS);
  return { view: terminal.pid, host: scene.sandbox.hostPid(NAME) };
}

for (const [view, program] of Object.entries({ CLI: "segue", TUI: "segue-tui" })) {
  test(`memory (PSS) of view and host after a turn: ${view}`, async () => {
    const pids = Object.values(await afterTurn(program));
    const alone = pssAlone(pids);
    const measured = `${inMB(alone)} (${inMB(sum(pids.map((pid) => memory(pid, "Pss"))))} beside other Node programs)`;
    report({ measured, target: "85 MB", met: alone <= 85 });
  });
}

test("installed size", () => {
  const [{ unpackedSize }] = JSON.parse(
    execFileSync("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], { cwd: join(dist, "..") }),
  );
  report({ measured: `${(unpackedSize / 1e6).toFixed(2)} MB`, target: "8 MB", met: unpackedSize <= 8e6 });
});

test("CPU of an idle host", async () => {
  const { host } = await afterTurn("segue");
  const threads = `/proc/${host}/task`;
  const nanoseconds = (thread) => Number.parseInt(readFileSync(join(threads, thread, "schedstat"), "utf8"), 10);
  const usedMs = () => sum(readdirSync(threads).map(nanoseconds)) / 1e6;
  await sleep(REST_MS);
  const before = usedMs();
  await sleep(20_000);
  const used = usedMs() - before;
  report({ measured: `${used.toFixed(1)} ms in 20 s`, target: "none", met: used < 1 });
});

function reportFlat(tenth, whole) {
  const measured = `${inMB(whole)} (${inMB(tenth)} at a tenth)`;
  report({ measured, target: `flat, within ${FLAT_MB} MB`, met: whole - tenth <= FLAT_MB });
}

test("memory of view and host over 1,000 switches", async () => {
  const scene = await createScene();
  const terminal = await scene.open("segue");
  const after = async (switches) => {
    for (let done = 0; done < switches; done++) {
      const toTui = !terminal.isAltScreen();
      await compose(terminal, `/restart ${toTui ? "tui" : "cli"}`);
      terminal.enter();
      await until(terminal, () => terminal.isAltScreen() === toTui);
    }
    return pssAlone([terminal.pid, scene.sandbox.hostPid(NAME)]);
  };
  reportFlat(await after(100), await after(900));
});

test("memory of the host over 100 MB of tool output, with one view stalled", async () => {
  const after = async (bytes) => {
    const { model, sandbox, open } = await createScene();
    const stalled = await open("segue-tui", "--no-confirm");
    const link = await attach(sandbox, NAME);
    process.kill(stalled.pid, "SIGSTOP");
    for (let turn = 0; turn < 20; turn++) {
      model.reply(shellCall(`yes 'a line of output from a noisy build' | head -c ${bytes / 20}`), "Built.");
      expect(await converse(link, "Build it.")).toEqual({ kind: "done" });
    }
    const used = pssAlone([sandbox.hostPid(NAME)]);
    process.kill(stalled.pid, "SIGCONT");
    await shown(stalled, "Built.");
    return used;
  };
  reportFlat(await after(10e6), await after(100e6));
});
