import fc from "fast-check";
import { expect, test } from "vitest";
import { contextLines } from "../../src/views/terminal/draw/context.ts";
import { diffLines } from "../../src/views/terminal/draw/diff.ts";
import { itemLines } from "../../src/views/terminal/draw/item.ts";
import { MarkdownStream, markdownLines } from "../../src/views/terminal/draw/markdown.ts";
import { previewLines } from "../../src/views/terminal/draw/tool.ts";
import { lineWidth, plainText, span, wrap } from "../../src/views/terminal/text/line.ts";
import { clusters, textWidth } from "../../src/views/terminal/text/width.ts";

const layout = { width: 40, soft: false };
const texts = (lines) => lines.map((line) => plainText(line).trimEnd());
const styled = (lines, style) => lines.flat().flatMap(({ text, styles }) => (styles.includes(style) ? text : []));

const pieces = [
  "\n",
  "\n\n",
  "\r\n",
  "```",
  "```py\n",
  "~~~",
  '"""',
  "| a | b |\n",
  "|-|-|\n",
  "- ",
  "1. ",
  "> ",
  "# ",
];
const words = [
  "**",
  "`",
  "[x](y)",
  "word ",
  "  ",
  "\t",
  "漢字",
  "🇸🇪",
  "👩‍👩‍👧",
  "é",
  "\x1b[2J",
  "\x07",
  "\u202e",
  "\x9b",
];
const markdown = fc.array(fc.constantFrom(...pieces, ...words), { maxLength: 50 }).map((parts) => parts.join(""));

test("Markdown is drawn the same however it is cut, and a settled line never changes", () => {
  fc.assert(
    fc.property(markdown, fc.integer({ min: 1, max: 7 }), (text, step) => {
      const whole = markdownLines(text, layout);
      const stream = new MarkdownStream(layout);
      for (let end = step; end < text.length; end += step) {
        stream.update(text.slice(0, end), false);
        expect(stream.settled).toEqual(whole.slice(0, stream.settled.length));
      }
      stream.update(text, true);
      expect(stream.settled).toEqual(whole);
    }),
  );
});

test("no item is wider than the screen, or holds a control code", () => {
  fc.assert(
    fc.property(
      markdown,
      fc.integer({ min: 36, max: 90 }),
      fc.constantFrom("open", "closed"),
      (text, width, detail) => {
        const result = { status: "failed", text, files: [], output: () => text };
        const items = [
          { kind: "assistant", text, message: null },
          { kind: "user", text, files: [text] },
          { kind: "reasoning", text },
          { kind: "notice", notice: { level: "error", text } },
          { kind: "tool", tool: "shell", summary: text, call: null, result },
          {
            kind: "tool",
            tool: "patch",
            summary: "",
            call: null,
            result: { ...result, diff: `@@ -1 +1 @@\n+${text}` },
          },
          { kind: "output", output: { kind: "table", rows: [[text, text]] } },
        ];
        for (const line of items.flatMap((item) => itemLines(item, { layout: { width, soft: false }, detail }))) {
          expect(lineWidth(line)).toBeLessThanOrEqual(width);
          expect(plainText(line)).not.toMatch(/[\0-\x1f\x7f-\x9f\u202e]/);
        }
      },
    ),
  );
});

test("headings, lists, quotes, links and tables lose their marks and keep their words", () => {
  const text =
    "# Plan\n\n- **fix** `a<b`\n  2. [docs](https://x.test)\n> ~/a and ~/b\n\n| n | name |\n|--|--|\n| 1 | 漢字 |";
  expect(texts(markdownLines(text, layout))).toEqual([
    "Plan",
    "",
    "• fix a<b",
    "  2. docs (https://x.test)",
    "│ ~/a and ~/b",
    "",
    "n   name",
    "──  ────",
    "1   漢字",
  ]);
});

test.each([
  ["## Plan ##", "Plan"],
  ["#hash", "#hash"],
  ["> - [X] **done**", "│ • [x] done"],
  ["- [ ] > a", "• [ ] > a"],
  ["02) - b", "2. • b"],
  ["-1", "-1"],
  ["* * *", expect.stringMatching(/^─+$/)],
])("the marks that open the line %j are read as Markdown has them", (line, drawn) => {
  expect(texts(markdownLines(line, layout))).toEqual([drawn]);
});

test("code is highlighted, also in a string that spans lines, and an inner fence stays code", () => {
  const lines = markdownLines('````python\ns = """\nif\n```\n"""\nif s: pass\n````\n*after*', layout);
  expect(styled(lines, "string")).toEqual(['"""', "if", "```", '"""']);
  expect(styled(lines, "keyword")).toEqual(["if", "pass"]);
  expect(styled(lines, "italic")).toEqual(["after"]);
});

test("a growing code block leaves only its last line to be drawn again", () => {
  const stream = new MarkdownStream(layout);
  const code = `\`\`\`js\n${"let a = 1;\n".repeat(500)}`;
  let first = null;
  for (let end = 4; end <= code.length; end += 4) {
    stream.update(code.slice(0, end), false);
    first ??= stream.settled[0];
    expect(stream.open.length).toBeLessThan(2);
  }
  expect(stream.settled[0]).toBe(first);
});

test("a wide character that would straddle the last column goes to the next row", () => {
  expect(texts(wrap([span("abcd漢字")], 5, "anywhere"))).toEqual(["abcd", "漢字"]);
  expect(["🇸🇪", "👩‍👩‍👧", "❤️", "e\u0301"].map(textWidth)).toEqual([2, 2, 2, 1]);
  expect(new Set(clusters("👩‍👩‍👧🇸🇪".repeat(200)))).toEqual(new Set(["👩‍👩‍👧", "🇸🇪"]));
});

test("a command's control codes are shown as escapes", () => {
  const lines = previewLines({ kind: "command", text: "rm x #\x1b[2K\rls" }, layout);
  expect(texts(lines)).toEqual(["  $ rm x #\\x1b[2K\\x0dls"]);
});

test("a diff is numbered, and a changed line that looks like a header is kept", () => {
  const diff = "--- a\n+++ a\n@@ -9,2 +9,2 @@\n same\n--- old\n+++ new\n";
  expect(texts(diffLines(diff, layout))).toEqual(["     9  same", "    10 --- old", "    10 +++ new"]);
});

test("the context panel draws each part to scale, and marks estimates", () => {
  const parts = { prompt: 100, tools: 0, files: 0, messages: 250, toolOutput: 150 };
  const largest = [{ label: "shell npm test", part: "toolOutput", tokens: 150 }];
  const spent = { input: 1200, output: 30, cached: 0, cost: 0.5 };
  const context = {
    window: 1000,
    windowKnown: true,
    used: 500,
    measured: false,
    compactAt: 800,
    parts,
    instructionFiles: [],
    largest,
    spent,
  };
  const lines = texts(contextLines(context, 60));
  expect(lines[0]).toBe("Context window  ~500 of 1k tokens (50%)");
  expect(lines.slice(1, 4).join("")).toMatch(/^▓{18}█{45}▚{27}·{54}│·{35}$/);
  expect(lines.join("\n")).toMatch(/~150 {2}shell npm test\nCost +\$0\.50/);
});
