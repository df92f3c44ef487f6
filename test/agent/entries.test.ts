import fc from "fast-check";
import { expect, test } from "vitest";
import { entriesOf } from "../../src/agent/context/entries.ts";

const message = fc.record(
  {
    role: fc.constantFrom("user", "assistant", "system"),
    content: fc.constantFrom("short", "long ".repeat(100)),
    pinned: fc.boolean(),
    ephemeral_ttl: fc.option(fc.nat(2), { nil: undefined, freq: 2 }),
    metadata: fc.oneof(
      { weight: 8, arbitrary: fc.constant({}) },
      fc.constant({ error_class: "x" }),
      fc.nat(4).map((kept) => ({ segue: { compaction: { kept } } })),
    ),
  },
  { requiredKeys: ["role", "content"] },
);

test("the context of a log that has grown is that of the same log read afresh", () => {
  const step = fc.tuple(fc.array(message, { maxLength: 3 }), fc.constantFrom(20, 20, 20, 1000));
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    const log = [{ role: "system", content: "The prompt." }];
    for (const [added, resultTokens] of steps) {
      log.push(...added);
      expect(entriesOf(log, 1, resultTokens)).toEqual(entriesOf([...log], 1, resultTokens));
    }
  });
  fc.assert(property, { numRuns: 300 });
});
