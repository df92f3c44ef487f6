import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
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
