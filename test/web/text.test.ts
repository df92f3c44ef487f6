import { createPatch } from "diff";
import fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { expect, test } from "vitest";
import { shortCount, shortDuration } from "../../src/protocol/amounts.ts";
import { diffLines } from "../../src/protocol/diff-lines.ts";
import { BlockSplitter } from "../../src/views/web/text/blocks.ts";

const split = (text) => new BlockSplitter().split(text);
const html = (text) => renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: [remarkGfm] }, text));

const PARTS = [
  "Some *prose*\non two lines.",
  "# A heading",
  "- one\n- two",
  "1. first\n\n   more of it\n\n2. second",
  "- with code\n  ```sh\n  a\n\n  b\n  ```",
  "```js\nlet a;\n\nlet b;\n```",
  "````md\n```\ninner\n```\n````",
  "~~~\n- no list\n\n~~~",
  " ```\nindented fence\n\nstill code\n ```",
  "> quoted\n> more",
  "| a | b |\n| - | - |\n| 1 | 2 |",
  "```inline``` code",
];
const documents = fc
  .array(fc.constantFrom(...PARTS), { minLength: 1, maxLength: 8 })
  .map((parts) => parts.join("\n\n"));

test("a reply's blocks, each parsed alone, give what the whole gives", () => {
  fc.assert(
    fc.property(documents, (text) => {
      const sources = split(text).map((block) =>
        block.kind === "code" ? `~~~~~${block.language}\n${block.text}\n~~~~~` : block.text,
      );
      expect(sources.map(html).join("\n")).toBe(html(text));
    }),
    { numRuns: 60 },
  );
});

test("the blocks do not depend on how the reply arrived", () => {
  fc.assert(
    fc.property(documents, fc.integer({ min: 1, max: 9 }), (text, step) => {
      const splitter = new BlockSplitter();
      for (let end = 0; end < text.length; end += step) splitter.split(text.slice(0, end));
      expect(splitter.split(text)).toEqual(split(text));
    }),
  );
});

test("one more token leaves all but the end of a long reply or list as it was", () => {
  for (const text of ["A paragraph.\n\n".repeat(2000), "- an item\n".repeat(2000)]) {
    const splitter = new BlockSplitter();
    const before = new Set(splitter.split(text));
    const changed = splitter.split(`${text}more`).filter((block) => !before.has(block));
    expect(changed.map((block) => block.text).join("").length).toBeLessThan(5000);
  }
});

test("a diff is numbered, also where its lines look like file headers", () => {
  const middle = "same\n".repeat(5);
  const patch = createPatch("f", `-- a\n${middle}end\n`, `++ b\n${middle}end`, "", "", { context: 1 });
  expect(diffLines(patch).map((line) => Object.values(line).join(" "))).toEqual([
    "removed 1 -- a",
    "added 1 ++ b",
    "context 2 same",
    "gap",
    "context 6 same",
    "removed 7 end",
    "added 7 end",
    "note No newline at end of file",
  ]);
});

test("amounts are shortened", () => {
  expect([950, 1234, 200_000, 999_999].map(shortCount)).toEqual(["950", "1.2k", "200k", "1M"]);
  expect([8900, 125_000, 3_720_000].map(shortDuration)).toEqual(["8s", "2m 05s", "1h 02m"]);
});
