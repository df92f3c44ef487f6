import { readFileSync } from "node:fs";
import fc from "fast-check";
import { parseHTML } from "linkedom";
import { marked } from "marked";
import { expect, test } from "vitest";
import { exportHtml } from "../../src/commands/export/html.ts";
import { exportMarkdown } from "../../src/commands/export/markdown.ts";
import { historyRows } from "../../src/protocol/transcript.ts";
import { attachmentPath } from "../../src/store/attachments.ts";
import { readLog } from "../../src/store/read.ts";
import { fixtures } from "../support/sandbox.ts";
import { user } from "./support.ts";

const rowsOf = (messages) =>
  historyRows({ start: 0, messages }, { toolFormat: "markdown", tools: ["shell", "save", "patch", "append", "read"] });
const pageOf = (html) => parseHTML(html).document;
const recorded = (id) => `${fixtures}/gptme/conversations/${id}`;

/** The same text in every place where a user, a model or a tool can put one. */
const everywhere = (text) =>
  rowsOf([
    { ...user(text), files: [text, `${text}a.png`] },
    { role: "assistant", content: `<think>\n${text}\n</think>\n\n${text}` },
    { role: "system", content: text, metadata: { tool: text || "t" } },
    {
      role: "system",
      content: "",
      metadata: { tool: "patch", segue: { result: { status: "ok", summary: text, diff: `-${text}\n+${text}` } } },
    },
    { role: "system", content: text },
    user("the end"),
  ]);

const hostile = fc.string({
  unit: fc.constantFrom(
    ...[
      "<script>x()</script>",
      '<img src="http://a.invalid/i" onerror="x()">',
      '"><iframe>',
      "</pre></title>",
      "<!--",
      "<pre>",
      "&lt;",
    ],
    ...["![a](http://a.invalid/i)", "[a](javascript:x())", "<javascript:x()>", '[a](http://a.invalid/"onclick="x())'],
    ...["```", "~~~", "`", "\n", "\n\n", "\r", "> ", "- ", "    ", "\\", "a"],
  ),
  maxLength: 6,
});

test("whatever the text, an HTML export has no script, handler or remote resource, and shows a prompt as typed", () => {
  const check = (text) => {
    const page = pageOf(exportHtml(text, everywhere(text), () => Buffer.from("x")));
    for (const element of page.querySelectorAll("*")) {
      expect(element.localName).toMatch(
        /^(html|meta|title|style|h\d|div|details|summary|pre|code|ins|del|img|p|a|br|hr|ul|li|blockquote)$/,
      );
      for (const { name, value } of element.attributes) {
        expect(`${name}=${value}`).toMatch(
          /^((lang|charset|name|content|http-equiv|class|alt|rel)=|href=http:|src=data:image\/png)/,
        );
      }
    }
    const prompts = [...page.querySelectorAll(".user")].map(({ textContent }) => textContent);
    expect(prompts).toEqual([`${text}\n${text}`, "the end"]);
  };
  fc.assert(fc.property(hostile, check), { numRuns: 300 });
});

test("whatever the text, a Markdown export holds no live HTML or image, and no message swallows the next", () => {
  const check = (text) => {
    const tokens = marked.lexer(exportMarkdown(text, everywhere(text)));
    marked.walkTokens(tokens, ({ type }) => void expect(type).not.toMatch(/html|image/));
    expect(tokens.filter(({ type }) => type !== "space").slice(-2)).toMatchObject([
      { type: "heading", text: "You" },
      { type: "paragraph", text: "the end" },
    ]);
  };
  fc.assert(fc.property(hostile, check), { numRuns: 300 });
});

test("a reply's Markdown is drawn, its HTML is shown as text, and one nested too deeply to parse is kept", () => {
  const deep = `${"> ".repeat(5000)}deep`;
  const rows = rowsOf([
    { role: "assistant", content: "**bold** <b>tag</b>" },
    { role: "assistant", content: deep },
  ]);
  expect(exportHtml("t", rows, () => null)).toContain("<p><strong>bold</strong> &lt;b&gt;tag&lt;/b&gt;</p>");
  expect(pageOf(exportHtml("t", rows, () => null)).querySelector("pre").textContent).toBe(deep);
  expect(exportMarkdown("t", rows)).toContain(deep);
});

test("an export has each call with its result and embeds images, but no hidden message", () => {
  const markdown = exportMarkdown("Title", rowsOf(readLog(recorded("markdown-tools")).messages));
  expect(markdown).toMatch(
    /^# Title\n\n## You\n\nCreate hello.py.*## Agent\n\nSaving\..*print\('hi'\).*Saved to hello.py.*Return code: 1.*All done\.\n$/s,
  );
  expect(markdown).not.toContain("test agent");

  const folder = recorded("attachments");
  const html = exportHtml("t", rowsOf(readLog(folder).messages), (message, file) =>
    readFileSync(attachmentPath(folder, message, file)),
  );
  expect(pageOf(html).querySelector("img").getAttribute("src")).toBe(
    `data:image/png;base64,${readFileSync(`${folder}/files/77845f63cbd1ecb9.png`, "base64")}`,
  );
});
