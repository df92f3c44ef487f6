import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attach, converse } from "../test/support/view.ts";
import { percentile, report, timed } from "./figures.ts";
import { createScene, NAME } from "./scene.ts";

const RUNS = 3;

/** Reports the median of each figure that `sample` gives, at a tenth of the size and at the whole. */
async function measureGrowth(size, things, prepare) {
  const medians = [];
  for (const count of [size / 10, size]) {
    const runs = [];
    const sample = await prepare(count);
    while (runs.length < RUNS) runs.push(await sample());
    medians.push(
      Object.keys(runs[0]).map((name) => [
        name,
        percentile(
          runs.map((run) => run[name]),
          50,
        ),
      ]),
    );
  }
  for (const [at, [name, whole]] of medians[1].entries()) {
    const [, tenth] = medians[0][at];
    const measured = `${whole.toFixed(0)} (${tenth.toFixed(0)} at a tenth of the size)`;
    report({
      what: `${size.toLocaleString("en")} ${things}: ${name}`,
      measured,
      target: "linear",
      met: whole <= 10 * tenth,
    });
  }
}

test("scale: 100,000 messages", () =>
  measureGrowth(100_000, "messages", (count) => async () => {
    const { sandbox } = await createScene(count);
    const start = performance.now();
    const view = await attach(sandbox, NAME);
    const prompt = (text) => timed(async () => expect(await converse(view, text)).toEqual({ kind: "done" }));
    const figures = {
      "open, ms": performance.now() - start,
      "the first prompt, which compacts, ms": await prompt("one"),
      "the next prompt, ms": await prompt("two"),
      "/undo, ms": await timed(() => view.submit("/undo")),
      "the host's peak RSS, MB":
        /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${sandbox.hostPid(NAME)}/status`, "utf8"))[1] / 1024,
    };
    await view.request("host/stop", { reason: "stop" });
    return figures;
  }));

test("scale: 5,000 conversations", () =>
  measureGrowth(5000, "conversations", async (count) => {
    const { sandbox } = await createScene();
    const [log, config] = ["conversation.jsonl", "config.toml"].map((name) =>
      readFileSync(join(sandbox.folder(NAME), name), "utf8"),
    );
    const run = (args, expected, options) =>
      timed(async () => expect((await sandbox.run("segue", args, options)).stdout).toContain(expected));
    return async () => {
      // The one that -r and the search look for is the oldest, so both read all the others first.
      for (let n = 1; n < count; n++) {
        sandbox.write(
          join(sandbox.folder(`other-${n}`), "conversation.jsonl"),
          log.replaceAll("test 3 fail", "it fail"),
        );
        sandbox.write(
          join(sandbox.folder(`other-${n}`), "config.toml"),
          config.replace(sandbox.workspace, sandbox.home),
        );
      }
      return {
        "segue ls, ms": await run(["ls"], "other-"),
        "segue ls --search, ms": await run(["ls", "--search", "test 3 fail"], NAME),
        "segue -r -n with a prompt, ms": await run(["-r", "-n", "hello"], "Echo: hello"),
      };
    };
  }));
