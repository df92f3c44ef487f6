import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Scanner } from "../../src/snapshots/scanner.ts";
import { gate } from "../support/model-server.ts";
import { createWorld } from "../support/world.ts";
import { createRecorder, needsGit } from "./support.ts";

needsGit();

async function createThinker() {
  const { sandbox } = await createWorld();
  for (const name of ["a", "deep/er/b", "deep/x.log", "node_modules/c"]) sandbox.write(name, "first\n");
  sandbox.write(".gitignore", "*.log\n");
  mkdirSync(join(sandbox.workspace, "empty"));
  const { archive, recorder } = createRecorder(sandbox);
  const add = (name) => appendFileSync(join(sandbox.workspace, name), "more\n");
  const spans = () =>
    archive.ledger.entries.map(({ changes, missed }) => [...changes.map(([path]) => path), ...missed]);
  /** A call, and the pause after it, which ends its span. */
  const step = async (name, onStart = () => {}) => {
    const count = spans().length;
    await recorder.around({}, async () => [onStart(), add(name)]);
    await expect.poll(spans).toHaveLength(count + 1);
  };
  return { add, spans, step, recorder };
}

test("what the user edits while the model thinks is the user's, wherever it is", async () => {
  const { add, spans, step } = await createThinker();
  await step("a");
  for (const name of ["deep/er/b", "empty/new", "deep/x.log"]) {
    add(name);
    // The model's reply comes in by the event loop, and so does word of the edit.
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    await step("a");
  }
  expect(spans()).toEqual([["a"], ["a"], ["a"], ["a"]]);
});

test.runIf(process.platform === "linux")("a call waits for no snapshot if nothing was touched meanwhile", async () => {
  const { spans, step } = await createThinker();
  await step("a");
  const take = vi.spyOn(Scanner.prototype, "take");
  let taken: number;
  await step("deep/er/b", () => {
    taken = take.mock.calls.length;
  });
  expect([taken, spans()]).toEqual([0, [["a"], ["deep/er/b"]]]);
});

test.for(["endTurn", "stop"])("%s waits for a span that began to end while the model thought", async (ending) => {
  const { add, spans, recorder } = await createThinker();
  await recorder.around({}, async () => add("a"));
  const slow = gate();
  const { take } = Scanner.prototype;
  vi.spyOn(Scanner.prototype, "take").mockImplementationOnce(async function () {
    slow.reach();
    await slow.opened;
    return take.call(this);
  });
  await slow.reached;
  const ended = recorder[ending]();
  setImmediate(slow.open);
  await ended;
  expect(spans()).toEqual([["a"]]);
});
