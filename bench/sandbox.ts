import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { createWorld, shellCall } from "../test/support/world.ts";
import { bareNode, percentile, reportMultiple } from "./figures.ts";

const SAMPLES = 15;
const FURTHER_CALLS = 30;

test("sandbox, and each further shell call", async () => {
  const { model, sandbox } = await createWorld();
  execFileSync("git", ["init", "-q"], { cwd: sandbox.workspace, env: sandbox.env });
  /** From the launch of a script to its first call's result, and for each call after that. */
  const sample = async (mode) => {
    const times = [];
    const step = (reply) => () => times.push(performance.now()) && reply;
    model.reply(
      shellCall("true"),
      ...Array.from({ length: FURTHER_CALLS }, (_, at) => step(shellCall(`true ${at}`))),
      step("Done."),
    );
    const start = performance.now();
    expect((await sandbox.run("segue", ["-n", "--approvals", mode, "go"])).code).toBe(0);
    return { first: times[0] - start, further: (times.at(-1) - times[0]) / FURTHER_CALLS };
  };
  await sample("sandbox");
  const runs = [];
  while (runs.length < SAMPLES)
    runs.push({ unit: await bareNode(), auto: await sample("auto"), confined: await sample("sandbox") });
  const median = (pick) => percentile(runs.map(pick), 50);
  const added = (part) => median(({ confined }) => confined[part]) - median(({ auto }) => auto[part]);
  const unit = median((run) => run.unit);
  reportMultiple(added("first"), unit, 1, "sandbox: added by its start");
  reportMultiple(added("further"), unit, 0.3, "sandbox: added to each call");
  const further = median(({ auto }) => auto.further);
  reportMultiple(further, unit, 0.25, "each further shell call");
});
