import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hashOfName, shortHash } from "../../src/config/hash.ts";
import { child } from "../../src/config/paths.ts";

test("a name hashes as in every release, so a new view finds the socket of an older host", () => {
  expect(hashOfName("abc")).toBe("ba7816bf8f01cfea");
  const halfCharacter = fc.constantFrom("", "\ud83d");
  fc.assert(
    fc.property(fc.string({ unit: "binary", size: "large" }), halfCharacter, (name, end) => {
      expect(hashOfName(name + end)).toBe(shortHash(name + end));
    }),
  );
});

test("a name in a folder has the path that join gives", () => {
  const path = fc
    .array(fc.constantFrom("/", "/", ".", "..", "a", ".git", "\n"), { maxLength: 7 })
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(path, path, (folder, name) => void expect(child(folder, name)).toBe(join(folder, name))),
    { numRuns: 2000 },
  );
});
