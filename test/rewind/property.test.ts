import { chmodSync, existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeThreeWays } from "../../src/snapshots/merge.ts";
import { firstOf } from "../support/variants.ts";
import { promptsIn } from "../support/world.ts";
import { createWork, needsGit } from "./support.ts";

needsGit();

const NAMES = ["a", "b", "sub/c", "sub/d"];
const edit = fc.record({
  verb: fc.constantFrom("insert", "insert", "insert", "replace", "replace", "drop", "delete", "move", "chmod"),
  file: fc.constantFrom(...NAMES),
  other: fc.constantFrom(...NAMES),
  at: fc.nat(9),
});
const step = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ by: fc.constant("agent"), edits: fc.array(edit, { minLength: 1, maxLength: 3 }) }),
  },
  {
    weight: 4,
    arbitrary: fc.record({ by: fc.constant("user"), edits: fc.array(edit, { minLength: 1, maxLength: 2 }) }),
  },
  { weight: 3, arbitrary: fc.record({ rewind: fc.nat(2), how: fc.constantFrom("", "--files"), undone: fc.boolean() }) },
  { weight: 1, arbitrary: fc.constant({ undo: true }) },
);

const linesIn = (tree) => new Set(Object.values(tree).flatMap((file) => file.slice(4).match(/.*\n/g) ?? []));

test.each(firstOf([2, 1, 3]))(
  "random changes, edits, rewinds and undos lose no line of the user's (seed %i)",
  async (seed) => {
    const first = Object.fromEntries(
      NAMES.map((name) => [name, Array.from({ length: 8 }, (_, at) => `first ${name} ${at}\n`).join("")]),
    );
    const { sandbox, view, turn, tree, path } = await createWork(first);
    let count = 0;
    const apply = (by, { verb, file, other, at }) => {
      const lines = existsSync(path(file)) ? (readFileSync(path(file), "utf8").match(/.*\n/g) ?? []) : null;
      if (!lines || verb === "insert" || verb === "replace" || verb === "drop") {
        const added = lines && verb === "drop" ? [] : [`${by} ${count++}\n`];
        sandbox.write(file, (lines ?? []).toSpliced(at, verb === "insert" ? 0 : 1, ...added).join(""));
      } else if (verb === "delete") rmSync(path(file));
      else if (verb === "chmod") chmodSync(path(file), at % 2 ? 0o755 : 0o600);
      else if (!existsSync(path(other)) && existsSync(join(path(other), ".."))) renameSync(path(file), path(other));
    };
    /** For each prompt in the log, the files before it, for as long as only the agent has touched them since. */
    let pure = [];
    const broughtBack = new Set();
    const seen = { exact: 0, merged: 0 };

    for (const next of fc.sample(step, { seed, numRuns: 45 })) {
      const before = tree();
      const prompts = promptsIn(sandbox.log("c")).length;
      if (next.by === "agent") {
        // The call waits for the test, which makes the changes in its place.
        const call = `touch ../begun; until [ -e ../done${count} ]; do sleep 0.01; done; rm ../begun`;
        const done = `../done${count++}`;
        const ended = turn(`turn ${count}`, call);
        await expect.poll(() => existsSync(path("../begun")), { interval: 5 }).toBe(true);
        for (const each of next.edits) apply("agent", each);
        sandbox.write(done, "");
        await ended;
        pure[prompts] = before;
      } else if (next.by === "user") {
        for (const each of next.edits) apply("user", each);
        pure = [];
      } else if (next.undo) {
        await view.submit("/rewind undo --yes").catch(({ message }) => expect(message).toContain("no rewind"));
        // An undo removes again what the agent had removed, but nothing that has been written since the rewind.
        const kept = linesIn(tree());
        expect(
          [...linesIn(before)].filter((line) => line.startsWith("user") && !kept.has(line) && !broughtBack.has(line)),
        ).toEqual([]);
        pure = [];
      } else if (prompts > next.rewind) {
        const notices = view.state.notices;
        await view.submit(`/rewind ${next.rewind + 1} ${next.how} --yes`);
        const after = tree();
        const kept = linesIn(after);
        expect([...linesIn(before)].filter((line) => !line.startsWith("agent") && !kept.has(line))).toEqual([]);
        for (const line of kept) if (!linesIn(before).has(line)) broughtBack.add(line);
        const wanted = pure[prompts - next.rewind - 1];
        if (wanted) expect(after).toEqual(wanted);
        seen.exact += wanted ? 1 : 0;
        seen.merged +=
          view.state.notices !== notices && /keeping your edits/.test(view.state.notices.at(-1).text) ? 1 : 0;
        pure = [];
        if (!next.undone || view.state.notices === notices) continue;
        await view.submit("/rewind undo --yes");
        expect([tree(), promptsIn(sandbox.log("c")).length]).toEqual([before, prompts]);
      }
    }
    expect(seen.exact + seen.merged).toBeGreaterThan(0);
  },
);

test("a merge keeps each side's changes to different lines, exactly, and refuses changes to the same one", () => {
  const fate = fc.constantFrom("same", "same", "ours", "theirs", "both");
  const lines = fc.array(fc.record({ fate, isDropped: fc.boolean(), end: fc.constantFrom("\n", "\r\n", "\xff\n") }), {
    maxLength: 12,
  });
  fc.assert(
    fc.property(lines, (plan) => {
      const version = (...sides) =>
        Buffer.from(
          plan
            .map(({ fate, isDropped, end }, at) => {
              const by = fate === "both" ? sides[0] : sides.find((side) => side === fate);
              return !by ? `${at}${end}` : isDropped && fate !== "both" ? "" : `${by} ${at}${end}`;
            })
            .join(""),
          "latin1",
        );
      const clashes = plan.some(({ fate }) => fate === "both");
      expect(mergeThreeWays(version(), version("ours"), version("theirs"))).toEqual(
        clashes ? null : version("ours", "theirs"),
      );
    }),
    { seed: 5, numRuns: 500 },
  );
});
