import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { SavedFile, saveParent } from "../../src/store/saved.ts";
import { contents, linesOf, openStore, storeWith, user } from "./support.ts";

test("each rewrite of a long log keeps only what it changed, as a diff that takes it back", async () => {
  const { sandbox, store, file } = await storeWith(
    linesOf(...Array.from({ length: 1200 }, (_, n) => user(`${n} é ${"x".repeat(1000)}`))),
  );
  const revisions = new Set([store.revision]);
  const rewrites = [
    (log) => log.slice(0, -2),
    (log) => log.with(3, user("edited")),
    (log) => log.toSpliced(0, 1),
    (log) => log.slice(0, -1),
  ];
  for (const [count, rewrite] of rewrites.entries()) {
    const before = readFileSync(file, "utf8");
    store.rewrite(rewrite(store.messages), "undo");
    const diff = readFileSync(join(store.folder, `segue-replaced/${count}.diff`), "utf8");
    expect(diff.length).toBeLessThan(2500);
    expect(applyPatch(readFileSync(file, "utf8"), diff) === before).toBe(true);
    revisions.add(store.revision);
  }
  store.append(user("next"));
  expect([revisions.size, store.reconcile(), existsSync(join(store.folder, "branches"))]).toEqual([5, "same", false]);
  store.close();
  const next = openStore(sandbox).store;
  expect([next.revision, contents(next.messages)]).toEqual([store.revision, contents(store.messages)]);
});

const RESTING = { draft: "", queue: [], reply: null, running: null };
const call = { id: "1", call: { tool: "shell" }, summary: "make", output: "" };
const growing = (text, reasoning = "") => ({ reply: { text, reasoning } });

/** A store that counts what its saves write, and can be read as the next host would read it. */
async function savingStore() {
  const { store } = await storeWith(linesOf(user("a")));
  const [file, progress] = ["segue.json", "segue-progress.jsonl"].map((name) => join(store.folder, name));
  const statOf = (path) => statSync(path, { throwIfNoEntry: false }) ?? { size: 0 };
  const saving = { store, file, progress, written: 0 };
  saving.save = (changes) => {
    const before = [statOf(file), statOf(progress)];
    store.save({ ...RESTING, ...changes });
    saving.written += statOf(file).ino === before[0].ino ? statOf(progress).size - before[1].size : statOf(file).size;
  };
  saving.load = () =>
    new SavedFile(store.folder).load(
      () => store.messages,
      () => {},
    );
  return saving;
}

test("a long reply is saved in proportion to its length, and comes back whole", async () => {
  const saving = await savingStore();
  let text = "";
  // Some pieces end inside a surrogate pair.
  for (const piece of "word 😀\n".repeat(80_000).match(/.{1,9999}/gs)) {
    text += piece;
    saving.save(growing(text, "why"));
  }
  expect(saving.written).toBeLessThan(3 * Buffer.byteLength(text));
  expect(saving.load().reply.text === text).toBe(true);
  saving.save(growing("Another try"));
  expect(saving.load().reply).toEqual({ text: "Another try", reasoning: "" });
  saving.store.append({ role: "assistant", content: "Another try" });
  saving.store.foldSaved();
  expect([saving.load().reply, statSync(saving.file).size < 200, existsSync(saving.progress)]).toEqual([
    null,
    true,
    false,
  ]);
});

test("a turn does not write a long draft again, and its progress outlasts a torn line", async () => {
  const saving = await savingStore();
  const draft = "x".repeat(1e6);
  saving.save({ draft });
  saving.save({ draft, ...growing("one") });
  saving.save({ draft, ...growing("one two") });
  expect(saving.load().reply.text).toBe("one two");
  saving.store.append({ role: "assistant", content: "one two" });
  saving.save({ draft, running: call });
  expect(saving.written).toBeLessThan(draft.length + 1000);
  appendFileSync(saving.progress, '{"of":"');
  expect(saving.load()).toMatchObject({ draft, reply: null, running: call });

  // A release that knows only segue.json finds the draft there, and what it writes voids the progress.
  const saved = JSON.parse(readFileSync(saving.file, "utf8"));
  expect(saved).toMatchObject({ format: 1, draft });
  writeFileSync(saving.file, JSON.stringify({ ...saved, draft: "new" }));
  expect(saving.load()).toMatchObject({ draft: "new", running: null });
});

test("a call's progress outlasts a change of parent, and a segue.json that another program put back", async () => {
  const saving = await savingStore();
  saving.save({ draft: "old" });
  const earlier = readFileSync(saving.file);
  saving.save({ draft: "newer" });
  writeFileSync(saving.file, earlier);
  saving.save({ draft: "newer", running: call });
  const running = { ...call, output: "so far" };
  saving.save({ draft: "newer", running });
  expect(existsSync(saving.progress)).toBe(true);
  saveParent(saving.store.folder, "renamed");
  expect(saving.load()).toMatchObject({ draft: "newer", parent: "renamed", running });
});
