import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { Lexer } from "marked";
import { expect, onTestFinished, test, vi } from "vitest";
import { exportHtml } from "../../src/commands/export/html.ts";
import { exportMarkdown } from "../../src/commands/export/markdown.ts";
import { historyRows } from "../../src/protocol/transcript.ts";
import { itemLines } from "../../src/views/terminal/draw/item.ts";
import { codeBlocks, markdownLines } from "../../src/views/terminal/draw/markdown.ts";
import { lineWidth, plainText } from "../../src/views/terminal/text/line.ts";
import { keys } from "../support/pty.ts";
import { KINDS, openTalk } from "./open.ts";

const layout = { width: 60, soft: false };
const textOf = (lines) => lines.map(plainText).join("\n");
const reply = (text) => ({ kind: "assistant", text, message: null });

/** A test's own time-out cannot stop code that never yields. */
const unlessHung = (work) => runInNewContext("work()", { work }, { timeout: 25_000 });

const unit = fc.constantFrom(
  ...[">", "> ", "- ", "1. ", "* ", "#", "|", "|-", "\n", "\r", "  ", "```", "```ts\n", "~~~", "${`", '"""'],
  ...["*", "**", "*a ", "a* ", "_", "~~", "`", "[", "![", "](a)", "(", "<a ", "\\", "www.", "a@", "漢", "\u0301"],
);
/** Long runs and deep nesting are what break a parser. */
const hostile = (most) =>
  fc
    .array(fc.tuple(fc.array(unit, { minLength: 1, maxLength: 3 }), fc.constantFrom(1, 3, 12, 100, most)), {
      maxLength: 4,
    })
    .map((runs) => `${runs.map(([units, times]) => units.join("").repeat(times)).join("")}\n\nEND`);

test("any reply is drawn to its end, within the width", () => {
  fc.assert(
    fc.property(hostile(2000), fc.integer({ min: 20, max: 110 }), (text, width) => {
      const lines = unlessHung(() => markdownLines(text, { width, soft: false }));
      expect(textOf(lines.slice(-1))).toContain("END");
      expect(lines.filter((line) => lineWidth(line) > width)).toEqual([]);
    }),
    { numRuns: 80 },
  );
});

test("any reply is exported to its end, and stays text", () => {
  fc.assert(
    fc.property(hostile(300), (text) => {
      const rows = [reply(`${text} <script>`)];
      expect(unlessHung(() => exportHtml("t", rows, () => null))).toContain("END &lt;script&gt;");
      expect(unlessHung(() => exportMarkdown("t", rows))).toContain("END <script>");
    }),
    { numRuns: 40 },
  );
});

test("a reply that would take the parser hours is exported as plain text, and the next as Markdown", () => {
  const rows = [reply(`|${"*a ".repeat(60)}\n`.repeat(5000)), reply(">".repeat(5000)), reply("**bold**")];
  const html = unlessHung(() => exportHtml("t", rows, () => null));
  expect(html.match(/<(pre|p)>.{8}/g)).toEqual(["<pre>|*a *a *", "<pre>&gt;&gt;", "<p><strong>"]);
  expect(unlessHung(() => exportMarkdown("t", rows))).toContain("```text\n|*a *a ");
});

test.each([
  ["2,000 quote marks", ">".repeat(2000), /^>{60}\n/],
  ["rows that are no table", `|a|b|\n|:|-|\n${`|${"*a ".repeat(60)}\n`.repeat(900)}`, /^\|a\|b\|\n/],
  ["a carriage return in a line", "*one*\r\r*two*", /one.*two/],
])("a reply of %s is shown", (_, text, shown) => {
  expect(textOf(unlessHung(() => markdownLines(text, layout)))).toMatch(shown);
});

test("a reply may have more parts than a function takes arguments", () => {
  const messages = [{ role: "assistant", content: "<think>\na\n</think>\nb\n".repeat(80_000) }];
  expect(historyRows({ start: 0, messages }, { toolFormat: "tool", tools: [] }).length).toBe(160_000);
});

test("what cannot be drawn in its form is shown as plain text", () => {
  const result = { status: "of a later release", text: "its\x07 output", output: () => "" };
  const row = { kind: "tool", tool: "shell", summary: "ls", call: null, result };
  expect(textOf(itemLines(row, { layout, detail: "closed" }))).toBe("shell ls\nits\\x07 output");

  const lex = vi.spyOn(Lexer, "lexInline").mockImplementationOnce(() => {
    throw new RangeError("Maximum call stack size exceeded");
  });
  onTestFinished(() => lex.mockRestore());
  expect(textOf(markdownLines("**one**\n**two**", layout))).toBe("**one**\ntwo");
});

test("the blocks to copy are those that are drawn as code", () => {
  expect(codeBlocks("- a\n  ````md\n  ```\n   b\n  ````\n~~~\nopen")).toEqual([
    { language: "md", code: "```\n b" },
    { language: "", code: "open" },
  ]);
});

test.each(KINDS)("the %s goes on after a reply of 2,000 quote marks", async (kind) => {
  const { model, terminal } = await openTalk(kind);
  model.reply(`${">".repeat(2000)}\n\n\`\`\`js\nlet last;\n\`\`\``);
  terminal.enter("go");
  await terminal.waitFor("let last;");
  if (kind === "tui") {
    terminal.type(keys.ctrl("y"));
    await terminal.waitFor("code js");
    terminal.type(keys.ctrl("c"));
  }
  terminal.enter("again");
  await terminal.waitFor("Echo: again");
});
