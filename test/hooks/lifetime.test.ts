import { expect, test } from "vitest";
import { isAlive } from "../support/sandbox.ts";
import { attach, converse } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { createHooked } from "./support.ts";

const HANGS = "sleep 600 & echo $$ $! > ../pids; wait";

const pidsOf = (read) => (read("../pids") ?? "").split(/\s/).filter(Boolean).map(Number);

async function startHanging(on) {
  const hooked = await createHooked({ user: [{ on, command: HANGS }] });
  hooked.model.reply(shellCall("touch ran"), "Done.");
  const view = await attach(hooked.sandbox, "c", { settings: { approvalMode: "auto" } });
  const ended = converse(view, "go");
  await expect.poll(() => pidsOf(hooked.read).filter(isAlive)).toHaveLength(2);
  return { ...hooked, view, ended };
}

test.each([
  ["before_tool", null, "interrupted the turn before this call was run"],
  ["after_tool", "", "Ran command"],
  ["turn_end", "", "Ran command"],
])("an interrupt ends a %s hook with all that it started, and the turn", async (on, ran, result) => {
  const { view, ended, read, results } = await startHanging(on);
  await view.interrupt();
  expect([await ended, pidsOf(read).filter(isAlive)]).toEqual([{ kind: "interrupted" }, []]);
  expect([read("ran"), results()]).toEqual([ran, [expect.stringContaining(result)]]);
});

test("a hook does not outlive a host that is killed", async () => {
  const { sandbox, view, read } = await startHanging("turn_end");
  view.close();
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => pidsOf(read).filter(isAlive)).toEqual([]);
});

test("a timeout ends a hook and is a warning, and a hook that exits leaves nothing running", async () => {
  const { run, read } = await createHooked({
    user: [
      { on: "before_tool", command: HANGS, timeout: 1 },
      { on: "after_tool", command: "sleep 600 & echo $! >> ../pids" },
    ],
  });
  const { code, stderr } = await run([shellCall("touch ran"), "Done."]);
  expect([code, read("ran"), pidsOf(read).map(isAlive)]).toEqual([0, "", [false, false, false]]);
  expect(stderr).toContain("was ended at its timeout of 1 s.");
});
