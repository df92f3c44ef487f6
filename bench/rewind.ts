import { execFileSync } from "node:child_process";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { attach, converse } from "../test/support/view.ts";
import { createWorld, shellCall } from "../test/support/world.ts";
import { bareNode, percentile, report, reportMultiple, timed } from "./figures.ts";

const SAMPLES = 9;
const FIRST_TOKENS = 5;
const CALLS = 10;
/** Long enough for a span to end between two calls, as it does with any real model. */
const THINKING_MS = 600;

/** A live conversation in a repository of this many files. With `covered` false, the host finds no git. */
async function createRepository(files, covered) {
  const { model, sandbox } = await createWorld();
  for (let at = 0; at < files; at++) {
    const file = join(sandbox.workspace, `src/${at % 400}/${at}.js`);
    if (at < 400) mkdirSync(join(file, ".."), { recursive: true });
    writeFileSync(file, `export const value${at} = ${at};\n`.repeat(30));
    utimesSync(file, 1e9, 1e9);
  }
  sandbox.write(".gitignore", "node_modules/\n*.log\n");
  for (const ignored of ["node_modules/a/index.js", "src/7/debug.log"]) sandbox.write(ignored, "");
  for (const args of [
    ["init", "-q"],
    ["-c", "core.bigFileThreshold=1", "add", "."],
  ])
    execFileSync("git", args, { cwd: sandbox.workspace, env: sandbox.env });
  const programs = join(sandbox.root, "bin");
  mkdirSync(programs);
  for (const name of ["bash", "cat", "flock", ...(covered ? ["git"] : [])])
    execFileSync("bash", ["-c", `ln -s "$(type -P ${name})" "$0"`, programs]);
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" }, env: { PATH: programs } });
  let count = 0;
  const change = () => shellCall(`echo ${count++} >> src/1/1.js`);
  const turn = (steps) => {
    model.reply(...steps, "Done.");
    return timed(async () => expect(await converse(view, "go")).toEqual({ kind: "done" }));
  };
  return {
    view,
    turn: (calls = 1) => turn(Array.from({ length: calls }, change)),
    /** From a slow reply's end to the next request. */
    async callAfterThinking() {
      let [replied, took] = [0, 0];
      const slow = async () => {
        await delay(THINKING_MS);
        replied = performance.now();
        return change();
      };
      const next = () => {
        took = performance.now() - replied;
        return change();
      };
      await turn([change(), slow, next]);
      return took;
    },
    /** Until the first token shows, from a model that sends it while the first snapshot is being taken. */
    async firstToken() {
      const start = performance.now();
      let token = 0;
      view.subscribe(({ type }) => {
        if (type === "reply/grew") token ||= performance.now() - start;
      });
      await turn([() => delay(300).then(() => ({ text: "Go", ...change() }))]);
      return token;
    },
  };
}

test("rewind", async () => {
  const [small, large, bare] = [
    await createRepository(2000, true),
    await createRepository(20_000, true),
    await createRepository(0, false),
  ];
  // A model's wait hides that much of a snapshot, so the first token is timed in repositories of its own.
  const waiting = [];
  while (waiting.length < FIRST_TOKENS)
    waiting.push({ large: await createRepository(20_000, true), bare: await createRepository(0, false) });
  // Files that have just been made are looked at twice.
  await delay(2500);
  const tokens = [];
  for (const each of waiting) tokens.push((await each.large.firstToken()) - (await each.bare.firstToken()));
  const cold = { small: await small.turn(), large: await large.turn(), bare: await bare.turn() };
  expect([large, bare].map(({ view }) => view.state.notices.at(-1).text)).toEqual([
    "1 file +1 -0",
    expect.stringContaining("Rewind is off"),
  ]);
  const runs = [];
  while (runs.length < SAMPLES) {
    const sample = async (each) => ({
      one: await each.turn(),
      many: await each.turn(CALLS + 1),
      slow: await each.callAfterThinking(),
    });
    runs.push({
      unit: await bareNode(),
      small: await sample(small),
      large: await sample(large),
      bare: await sample(bare),
    });
  }
  const median = (pick) => percentile(runs.map(pick), 50);
  const added = (size, pick) => median((run) => pick(run[size])) - median((run) => pick(run.bare));
  const unit = median((run) => run.unit);
  const turns = ["small", "large"].map((size) => added(size, ({ one }) => one));
  reportMultiple(turns[1], unit, 5, "rewind at 20,000 files: added to a turn");
  reportMultiple(
    added("large", ({ one, many }) => (many - one) / CALLS),
    unit,
    1,
    "rewind at 20,000 files: added to a call that follows at once",
  );
  reportMultiple(
    added("large", ({ slow }) => slow),
    unit,
    1,
    "rewind at 20,000 files: added to a call after the model has thought",
  );
  reportMultiple(
    percentile(tokens, 50),
    unit,
    0.5,
    "rewind at 20,000 files: added to the first token, during the first snapshot",
  );
  for (const [what, tenth, whole] of [
    ["a turn", ...turns],
    ["the first turn", cold.small - cold.bare, cold.large - cold.bare],
  ]) {
    const measured = `${whole.toFixed(0)} (${tenth.toFixed(0)} at a tenth of the size)`;
    report({
      what: `rewind at 20,000 files: added to ${what}, ms`,
      measured,
      target: "linear",
      met: whole <= 10 * tenth,
    });
  }
});
