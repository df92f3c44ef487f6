import fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { historyRows } from "../../src/protocol/transcript.ts";
import { BlockSplitter } from "../../src/views/web/text/blocks.ts";
import { highlight } from "../../src/views/web/text/highlight.ts";
import { Markdown } from "../../src/views/web/text/markdown.tsx";
import { browserTest } from "../support/browser.ts";
import { exchange, openWeb } from "./page.ts";

/** Outside a browser no error boundary catches anything, so a throw here fails the test. */
const drawn = (text, growing = false) => renderToStaticMarkup(createElement(Markdown, { text, growing }));

function measure(html) {
  const size = { elements: 0, depth: 0 };
  let depth = 0;
  for (const [tag] of html.matchAll(/<[^>]*>/g)) {
    if (tag[1] === "/") depth--;
    else size.elements++;
    if (tag[1] !== "/" && !tag.endsWith("/>")) size.depth = Math.max(size.depth, ++depth);
  }
  return size;
}

function expectBounded(html) {
  const { elements, depth } = measure(html);
  expect(depth).toBeLessThan(80);
  expect(elements).toBeLessThan(12_000);
}

const HOSTILE = {
  quotations: `${">".repeat(2000)} END`,
  "list markers": `${"- ".repeat(2000)}END`,
  "an indented list": `${Array.from({ length: 140 }, (_, at) => `${"\t".repeat(at)}- - a`).join("\n")} END`,
  emphasis: `${"*a ".repeat(900)}END${" a*".repeat(900)}`,
  stars: `${"*".repeat(990)}END${"*".repeat(990)}`,
  "a wide table of short rows": `${"|a ".repeat(900)}\n${"|- ".repeat(900)}\n${"a\n".repeat(900)}END`,
  "a long table": `a|b\n-|-\n${"a|b\n".repeat(100_000)}END`,
  images: `${"![ ".repeat(1300)}END${"](a) ".repeat(1300)}`,
};

test.each(Object.entries(HOSTILE))("%s cannot make a deep or a huge page, and the text still shows", (_, text) => {
  const html = drawn(text);
  expectBounded(html);
  expect(html).toContain("END");
});

test("runs of Markdown's marks in any order are drawn within bounds", () => {
  const marks = [">", "> ", "- ", "1. ", "*", "*a ", "a* ", "_", "~~", "[", "](a)", "![", "[^a]", "[^a]: ", "[a]: b"];
  const others = [
    "|",
    "|-",
    "`",
    "```",
    "<a ",
    "<!--",
    "&#0;",
    "\\",
    "#",
    "=",
    "\n",
    "\n\n",
    "\r",
    "\t",
    " ",
    "\ud800",
  ];
  const run = fc.tuple(fc.constantFrom(...marks, ...others), fc.constantFrom(1, 1, 2, 19, 300, 2000));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 8 }), fc.boolean(), (runs, growing) => {
      expectBounded(drawn(runs.map(([mark, count]) => mark.repeat(count)).join(""), growing));
    }),
    { numRuns: 100 },
  );
});

test("an ordinary table and a nested list are still drawn as such", () => {
  const list = Array.from({ length: 8 }, (_, at) => `${"    ".repeat(at)}- item`).join("\n");
  expect(drawn(list).match(/<ul>/g)).toHaveLength(8);
  expect(drawn(`| a | b | c |\n|-|-|-|\n${"| `x_y` | **2** | 3 |\n".repeat(200)}`).match(/<tr>/g)).toHaveLength(201);
});

test("a reply of a million paragraphs is drawn in part, and the rest of it shows as written", () => {
  const text = "a\n\n".repeat(1_000_000);
  const blocks = new BlockSplitter().split(text);
  expect(blocks.length).toBeLessThan(5000);
  expect(blocks.map((block) => block.text).join("") === text).toBe(true);
});

test("a reply with more parts than a call can take arguments still gives its rows", () => {
  const messages = [{ role: "assistant", content: "a\n```shell\nls\n```\n\n".repeat(70_000) }];
  expect(historyRows({ start: 0, messages }, { toolFormat: "markdown", tools: ["shell"] }).length).toBe(140_000);
});

test.each([
  ["js", "`${\n"],
  ["bash", '"$(\n'],
  ["rust", "/*\n"],
  ["c", "aaaa"],
])("%s that nests or runs on without end stays plain", (language, piece) => {
  expect(highlight(piece.repeat(3500), language)).toBeNull();
  expect(highlight("x = 1", language)).not.toBeNull();
});

browserTest("a page with hostile replies and a row that cannot be drawn goes on working", async ({ page }) => {
  const web = await openWeb(page);
  const result = { status: "ok", change: { path: {}, added: {}, removed: 0 } };
  await web.open("c", [
    ...exchange("one", `${HOSTILE.emphasis}\n\n${HOSTILE.quotations}\n\n\`\`\`rust\n${"/*".repeat(7000)}\n\`\`\``),
    { role: "system", content: "The odd result.", metadata: { tool: "save", segue: { result } } },
  ]);
  await web.shows("This could not be drawn");
  await web.shows("The odd result.");
  web.model.reply("Still here.");
  await web.send("still there?");
  await web.shows("Still here.");
});
