import { runInNewContext } from "node:vm";
import { Readability } from "@mozilla/readability";
import sniffEncoding from "html-encoding-sniffer";
import { parseHTML } from "linkedom";
import TurndownService from "turndown";
import { Refusal } from "../../protocol/refusal.ts";
import { occurrences } from "../files/text-file.ts";
import type { Page } from "./fetch.ts";

const CONVERSION_MS = 3000;
/** Past this, Markdown would not be ready in time. */
const MOST_TAGS = 30_000;
const BLOCKS = "p, div, li, tr, br, pre, dt, dd, h1, h2, h3, h4, h5, h6";

export function pageText({ url, type, bytes }: Page): string {
  const isHtml = /html/.test(type.subtype);
  const declared = type.params.get("charset") ?? undefined;
  const hints = { xml: !isHtml, transportLayerEncodingLabel: declared, defaultEncoding: "UTF-8" };
  // Without `stream`, Node 20 reads windows-1252 as ISO 8859-1.
  const text = new TextDecoder(sniffEncoding(bytes, hints)).decode(bytes, { stream: true });
  if (!isHtml) return text;
  const markdown = occurrences(text, "<") <= MOST_TAGS ? inTime(() => toMarkdown(text, url)) : null;
  const readable = markdown ?? inTime(() => toPlainText(text));
  if (readable !== null) return readable;
  throw new Refusal("tooLarge", `${url} is too large or too deeply nested to convert. Download it in the shell.`);
}

/** Deep nesting can take these libraries minutes, or the whole stack. Only vm can stop code that does not yield. */
function inTime(convert: () => string): string | null {
  try {
    return runInNewContext("convert()", { convert }, { timeout: CONVERSION_MS });
  } catch {
    return null;
  }
}

function parsePage(html: string): Document {
  // linkedom does not supply the elements that HTML lets a page leave out.
  const isWhole = /<body[\s>]/i.test(html) && /<html[\s>]/i.test(html);
  const { document } = parseHTML(isWhole ? html : `<html><body>${html}</body></html>`);
  for (const unread of document.querySelectorAll("script, style, template, svg, img[src^='data:']")) unread.remove();
  return document;
}

function toPlainText(html: string): string {
  const { body } = parsePage(html);
  for (const cell of body.querySelectorAll("td, th")) cell.append("\t");
  for (const block of body.querySelectorAll(BLOCKS)) block.append("\n");
  const lines = (body.textContent ?? "").split("\n");
  return lines.filter((line) => line.trim() !== "").join("\n");
}

function toMarkdown(html: string, url: URL): string {
  const document = parsePage(html);
  const title = document.querySelector("title")?.textContent?.trim();
  document.body.querySelector("title")?.remove();
  const base = URL.parse(document.querySelector("base")?.getAttribute("href") ?? "", url) ?? url;
  for (const attribute of ["href", "src"]) {
    for (const element of document.querySelectorAll(`[${attribute}]`)) {
      element.setAttribute(attribute, URL.parse(element.getAttribute(attribute) ?? "", base)?.href ?? "");
    }
  }
  const whole = document.body.innerHTML;
  const article = new Readability(document, { keepClasses: true }).parse()?.content ?? whole;
  const markdown = converter().turndown(article);
  return title && !markdown.startsWith(`# ${title}`) ? `# ${title}\n\n${markdown}` : markdown;
}

function converter(): TurndownService {
  const turndown = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // A model reads it, and would copy `snake\_case` with the backslash.
  turndown.escape = (text) => text;
  return turndown
    .addRule("cell", { filter: ["th", "td"], replacement: (text) => ` ${text.trim().replaceAll("\n", " ")} |` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .addRule("rows", { filter: ["thead", "tbody", "tfoot"], replacement: (rows) => rows });
}
