import { escapeUTF8 as escapeText } from "entities/escape";
import { Marked } from "marked";
import type { Message } from "../../protocol/message.ts";
import { callText, type Row } from "../../protocol/transcript.ts";
import { imageMediaType } from "../../store/attachments.ts";
import { type GuardedParse, withinBudget } from "./parse-budget.ts";

type ReadImage = (message: Message, file: string) => Buffer | null;

const STYLE = `:root{color-scheme:light dark}body{font:16px/1.55 system-ui,sans-serif;max-width:46rem;margin:2rem auto;padding:0 1rem}
.user,pre{background:#8882;border-radius:8px;padding:.6rem .9rem;white-space:pre-wrap;overflow-wrap:anywhere}.user{margin:1.6rem 0 1rem}
pre,code,summary{font:14px/1.45 ui-monospace,monospace}summary{cursor:pointer;opacity:.75}img{display:block;max-width:100%}
ins{background:#2a53;text-decoration:none}del{background:#e443;text-decoration:none}td,th{padding:.2rem .6rem}`;

/** A model's HTML stays text, its images become links, and only web links are live. */
const markdown = new Marked({
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: ({ href, text }) => link(href, escapeText(text || href)),
    link({ href, tokens }) {
      return link(href, this.parser.parseInline(tokens));
    },
  },
});

/** One file, with no script, that fetches nothing. */
export function exportHtml(title: string, rows: Row[], readImage: ReadImage): string {
  const replyHtml = withinBudget((text) => markdown.parse(text, { async: false }));
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>${escapeText(title)}</title><style>${STYLE}</style>
<h1>${escapeText(title)}</h1>
${rows.map((row) => rowHtml(row, replyHtml, readImage)).join("\n")}
</html>
`;
}

function link(href: string, html: string): string {
  return /^https?:\/\//i.test(href) ? `<a href="${escapeText(href)}" rel="noreferrer">${html}</a>` : html;
}

function rowHtml(row: Row, replyHtml: GuardedParse<string>, readImage: ReadImage): string {
  const pre = (text: string | undefined | null): string => (text ? `<pre>${escapeText(text)}</pre>` : "");
  const folded = (summary: string, html: string): string =>
    `<details><summary>${escapeText(summary)}</summary>${html}</details>`;
  switch (row.kind) {
    case "user":
      return `<div class="user">${escapeText(row.text)}${row.files.map((file) => fileHtml(row.message, file, readImage)).join("")}</div>`;
    case "assistant":
      return replyHtml(row.text) ?? pre(row.text);
    case "reasoning":
      return folded("reasoning", pre(row.text));
    case "system":
      return pre(row.text);
    case "notice":
      return "";
    case "tool": {
      const diff = row.result?.diff && diffHtml(row.result.diff);
      return folded(`${row.tool} ${row.summary}`, diff || pre(row.call && callText(row.call)) + pre(row.result?.text));
    }
  }
}

function diffHtml(diff: string): string {
  return `<pre>${escapeText(diff)
    .replace(/^\+.*$/gm, "<ins>$&</ins>")
    .replace(/^-.*$/gm, "<del>$&</del>")}</pre>`;
}

function fileHtml(message: Message, file: string, readImage: ReadImage): string {
  const type = imageMediaType(file);
  const bytes = type && readImage(message, file);
  return bytes
    ? `<img alt="${escapeText(file)}" src="data:${type};base64,${bytes.toString("base64")}">`
    : `\n${escapeText(file)}`;
}
