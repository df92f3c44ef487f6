import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce } from "../../src/store/steps.ts";
import { applyPatch } from "../../src/tools/files/hunks.ts";
import { createToolbox } from "../support/toolbox.ts";

const hunk = (old, now) => `<<<<<<< ORIGINAL\n${old}\n=======\n${now}\n>>>>>>> UPDATED\n`;

test.each([
  ["a blank line to one of spaces", " \na\n  \t\nb\n \n", hunk("a\n\nb", "x\n\ny"), " \nx\n\ny\n \n"],
  ["a line of spaces to a blank one", "a\r\n\r\nb\r\n", hunk("a\n  \nb", "x"), "x\r\n"],
  ["blank lines at its edges", "z\n  \na\n \nb\n  \nc\n", hunk("\na\n\nb\n", "\nx\n"), "z\n\nx\n\nc\n"],
  ["an exact match before a loose one", "a\n \nb\na\n\nb\n", hunk("a\n\nb", "x"), "a\n \nb\nx\n"],
  ["around a placeholder", "a\nb\nc\nd\n", hunk("a\n# ...\nd", "A\n# ...\nD"), "A\nb\nc\nD\n"],
  ["after a placeholder with words", "a\nb\nc\n", hunk("  // ... rest\nc", "// ... same\nc\nd"), "a\nb\nc\nd\n"],
  ["to a placeholder that the file has", "a\n# ...\nb\n", hunk("a\n# ...\nb", "x"), "x\n"],
])("patch applies %s", (_what, file, patch, expected) => {
  expect(atOnce(applyPatch(file, patch))).toBe(expected);
});

test.each([
  ["a\n \nb\na\n\t\nb\n", hunk("a\n\nb", "x"), "more than once, at lines 1, 4"],
  ["a\nb\nc\n", hunk("a\nb\nc", "A\n# ... unchanged"), '0 placeholders such as "# ..." in its old lines and 1'],
  ["a\nb\nc\n", hunk("a\n# ...\nc", "x"), "1 placeholders"],
  ["a\nb\n", hunk("a\n# ...", "a\n# ...\nc"), "no original text"],
])("in %j, %j is refused", (file, patch, cause) => {
  expect(() => atOnce(applyPatch(file, patch))).toThrow(cause);
});

test("whatever spaces its blank lines hold, a hunk changes only its own lines", () => {
  const blanks = fc.array(fc.constantFrom("", " ", "\t "), { maxLength: 3 });
  const property = fc.property(blanks, blanks, blanks, (before, inside, after) => {
    const file = (...middle) => [...before, ...middle, ...after, "z"].join("\n");
    const sought = ["a", ...inside.map(() => ""), "b"].join("\n");
    expect(atOnce(applyPatch(file("a", ...inside, "b"), hunk(sought, "x")))).toBe(file("x"));
  });
  fc.assert(property);
});

const CODE = "function one() {\n\treturn 1;\n}\n\nfunction total(items) {\n\treturn items.length;\n}\n";

test.each([
  [
    "function total(items) {\n  return items.length;\n}",
    'is 6:\nthe file has "\\treturn items.length;"\nthe hunk has "  return',
  ],
  ["function totals(item) {", 'is 5:\nthe file has "function total(items) {"'],
  ["\treturn items.length;\n}\n\nexport default total;", "is 7:"],
  ["zzz", "No line is like it"],
])("a patch that misses with %j names the nearest line", async (old, told) => {
  const { sandbox, call } = await createToolbox();
  sandbox.write("f.js", CODE);
  await expect(call("patch", { path: "f.js", patch: hunk(old, "x") })).rejects.toThrow(told);
});

test("a miss quotes nothing of a file that could not be read unasked", async () => {
  const { sandbox, prepare } = await createToolbox();
  const path = sandbox.write(`${sandbox.home}/keys`, "password = hunter2\n");
  const { message } = await prepare("patch", { path, patch: hunk("password = secret", "x") }).catch((error) => error);
  expect([message.includes("The nearest line is 1."), message.includes("hunter2")]).toEqual([true, false]);
});
