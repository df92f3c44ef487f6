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

test.each(["/", "/a", "/a/", "/a/b c"])("a name in %s has the path that join gives", (folder) => {
  expect(child(folder, ".git")).toBe(join(folder, ".git"));
});
