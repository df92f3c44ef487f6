import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Offspring } from "../../src/tools/shell/processes.ts";
import { spyOnFs } from "../support/spy-on-fs.ts";

async function family() {
  const leader = spawn("sh", ["-c", "sleep 60 & echo $!; wait"], { detached: true });
  onTestFinished(() => void process.kill(-leader.pid, "SIGKILL"));
  return { leader: leader.pid, child: Number((await once(leader.stdout, "data"))[0]) };
}

const pidsOf = (offspring) => offspring.list().map(({ pid }) => pid);
const onLinux = test.runIf(process.platform === "linux");

onLinux("another program's process is read once, and a shell's own each time", async () => {
  const { leader, child } = await family();
  const offspring = new Offspring(leader, () => ({ count: 1, lastPid: child }));
  const { mock } = spyOnFs("readFileSync");
  expect([pidsOf(offspring), pidsOf(offspring)]).toEqual([[child], [child]]);
  const readsOf = (pid) => mock.calls.filter(([path]) => path === `/proc/${pid}/stat`).length;
  expect([readsOf(process.pid), readsOf(child)]).toEqual([1, 2]);
});

onLinux.each([
  [
    "lies among those given out since",
    (pid) => [
      { count: 1, lastPid: pid - 1 },
      { count: 2, lastPid: pid },
    ],
  ],
  [
    "may be, after the PIDs began again",
    (pid) => [
      { count: 1, lastPid: pid + 9 },
      { count: 99, lastPid: pid },
    ],
  ],
  [
    "may be, after a whole round",
    (pid) => [
      { count: 1, lastPid: pid + 1 },
      { count: 40_000, lastPid: pid + 2 },
    ],
  ],
  ["may be, where forks are not counted", () => [null, null]],
])("a PID that was another's is found when it %s", async (_, forksAround) => {
  const { leader, child } = await family();
  const forks = forksAround(child);
  const offspring = new Offspring(leader, () => forks.shift());
  // A PID cannot be made to come round again, so at first the child passes for another program's process.
  const { readFileSync } = fs;
  const read = spyOnFs("readFileSync").mockImplementation((path, ...rest) =>
    path === `/proc/${child}/stat` ? `${child} (other) S 1 1 1` : readFileSync(path, ...rest),
  );
  expect(pidsOf(offspring)).toEqual([]);
  read.mockImplementation(readFileSync);
  expect(pidsOf(offspring)).toEqual([child]);
});
