import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { historiesOf, isSpan } from "../../src/snapshots/history.ts";
import { snapshotLimits } from "../../src/snapshots/limits.ts";
import { storesFolder } from "../../src/snapshots/store.ts";
import { sweep } from "../../src/snapshots/sweep.ts";
import { planTakingBack } from "../../src/snapshots/take-back.ts";
import { createSandbox } from "../support/sandbox.ts";
import { spyOnFs } from "../support/spy-on-fs.ts";
import { attach, converse } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { createRecorder, createWork, needsGit } from "./support.ts";

needsGit();

const MB = 2 ** 20;
const megabytesKept = ({ places }) => {
  const folder = storesFolder(places);
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true }) : [];
  return Math.round(names.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) / MB);
};

/** A conversation in which the agent has deleted a file of 1 MB. */
async function afterDeleting(sandbox, id) {
  const file = sandbox.write(id, randomBytes(MB));
  const made = createRecorder(sandbox, id);
  await made.recorder.around({}, async () => rmSync(file));
  await made.recorder.endTurn();
  await made.recorder.idle();
  return {
    ...made,
    plan: () => planTakingBack(made.archive, historiesOf(made.archive, made.archive.ledger.entries.filter(isSpan))),
  };
}

test("conversations in a workspace share content, and deleting one frees its share and no other's", async () => {
  const { model, sandbox, view, turn, exists } = await createWork({
    shared: randomBytes(MB),
    mine: randomBytes(MB),
    theirs: randomBytes(MB),
  });
  await turn("go", "rm mine");
  const other = await attach(sandbox, "d", { settings: { approvalMode: "auto" } });
  model.reply(shellCall("rm theirs"), "Done.");
  await converse(other, "go");
  expect(megabytesKept(sandbox)).toBe(3);
  await view.submit("/delete d --force");
  expect(megabytesKept(sandbox)).toBe(2);
  await view.submit("/rewind 1 --yes");
  await view.submit("/delete --force");
  expect([exists("mine"), megabytesKept(sandbox)]).toEqual([true, 0]);
});

test.each([
  ["age", { keptMs: 0 }],
  ["size", { keptMs: 60_000, disk: 0 }],
])("a sweep keeps what is needed within the limits, and prunes by %s", async (_, limit) => {
  const sandbox = await createSandbox();
  const { archive, plan } = await afterDeleting(sandbox, "c");
  await sweep(sandbox.places, archive.git, false);
  expect((await plan()).reversals).toHaveLength(1);
  const aged = archive.ledger.entries.map((span) => JSON.stringify({ ...span, began: span.began - 45_000 }));
  sandbox.write(join(sandbox.folder("c"), "segue-changes.jsonl"), aged.join("\n"));
  await sweep(sandbox.places, archive.git, false, { ...snapshotLimits, ...limit });
  expect([megabytesKept(sandbox), (await plan()).left]).toMatchObject([0, [{ why: "its snapshot is no longer kept" }]]);
});

test("a sweep leaves a store alone while a turn uses it", async () => {
  const sandbox = await createSandbox();
  const file = sandbox.write("a", "text");
  const { archive, recorder } = createRecorder(sandbox);
  await recorder.around({}, async () => {
    rmSync(file);
    await sweep(sandbox.places, archive.git, true, { ...snapshotLimits, keptMs: 0 });
  });
  await recorder.endTurn();
  expect(
    (await planTakingBack(archive, historiesOf(archive, archive.ledger.entries.filter(isSpan)))).reversals,
  ).toHaveLength(1);
});

test("a turn does not look for the processes of the hosts that have worked here before", async () => {
  const sandbox = await createSandbox();
  const { recorder } = await afterDeleting(sandbox, "c");
  const [store] = readdirSync(storesFolder(sandbox.places));
  const earlierHost = 2 ** 22 + 1;
  sandbox.write(join(storesFolder(sandbox.places), store, "marks", `ended.${earlierHost}`), "");
  const { mock } = spyOnFs("readFileSync");
  await recorder.around({}, async () => sandbox.write("a", "text"));
  await recorder.endTurn();
  await recorder.idle();
  expect(mock.calls.filter(([path]) => `${path}`.startsWith(`/proc/${earlierHost}/`))).toEqual([]);
});

test.each([
  [{ files: 2 }, "over 2 files"],
  [{ added: 2 }, "of new content"],
  [{ free: Number.MAX_SAFE_INTEGER }, "nearly full"],
])("past the limit %j there is one notice, no snapshot, and the calls run", async (limit, cause) => {
  const usual = { ...snapshotLimits };
  Object.assign(snapshotLimits, limit);
  onTestFinished(() => void Object.assign(snapshotLimits, usual));
  const sandbox = await createSandbox();
  for (const name of ["a", "b", "c"]) sandbox.write(name, name);
  const { archive, recorder, warnings } = createRecorder(sandbox);
  for (const name of ["d", "e"]) {
    expect(
      await recorder.around({ writes: join(sandbox.workspace, name) }, async (covered) => [covered, "ran"]),
    ).toEqual([false, "ran"]);
    await recorder.endTurn();
  }
  expect([warnings, archive.ledger.entries.filter(isSpan)]).toEqual([[expect.stringContaining(cause)], []]);
});
