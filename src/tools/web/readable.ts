import { runInNewContext } from "node:vm";
import { Readability } from "@mozilla/readability";
import sniffEncoding from "html-encoding-sniffer";
import { parseHTML } from "linkedom";
import TurndownService from "turndown";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { occurrences } from "../files/text-file.ts";
import type { Page } from "./fetch.ts";

const MOST_TAGS = 300_000;
/** Past either, Markdown takes too long, and the page is read as plain text. */
const MARKDOWN_LIMITS = { tags: 20_000, depth: 100 };
const CONVERSION_MS = 20_000;
const BLOCKS = "p, div, li, tr, br, pre, dt, dd, h1, h2, h3, h4, h5, h6";

export function pageText({ url, type, bytes }: Page): string {
  const isHtml = /html/.test(type.subtype);
  const declared = type.params.get("charset") ?? undefined;
  const hints = { xml: !isHtml, transportLayerEncodingLabel: declared, defaultEncoding: "UTF-8" };
  // Without `stream`, Node 20 reads windows-1252 as ISO 8859-1.
  const text = new TextDecoder(sniffEncoding(bytes, hints)).decode(bytes, { stream: true });
  if (!isHtml) return text;
  const tags = occurrences(text, "<");
  if (tags > MOST_TAGS) throw new Refusal("tooLarge", `${url} has over ${MOST_TAGS} tags. Download it in the shell.`);
  const convert = (): string => {
    const document = parsePage(text);
    const isSimple = tags <= MARKDOWN_LIMITS.tags && !isDeeper(document.body, MARKDOWN_LIMITS.depth);
    return isSimple ? toMarkdown(document, url) : toPlainText(document);
  };
  try {
    // A last resort for a page that these libraries choke on. Only vm can stop code that does not yield.
    return runInNewContext("convert()", { convert }, { timeout: CONVERSION_MS });
  } catch (error) {
    throw new Refusal("invalid", `${url} could not be converted (${messageOf(error)}). Download it in the shell.`);
  }
}

function isDeeper(element: Element, depth: number): boolean {
  return depth === 0 || [...element.children].some((child) => isDeeper(child, depth - 1));
}

function parsePage(html: string): Document {
  // linkedom does not supply the elements that HTML lets a page leave out.
  const isWhole = /<body[\s>]/i.test(html) && /<html[\s>]/i.test(html);
  const { document } = parseHTML(isWhole ? html : `<html><body>${html}</body></html>`);
  for (const unread of document.querySelectorAll("script, style, template, svg, img[src^='data:']")) unread.remove();
  return document;
}

function toPlainText({ body }: Document): string {
  for (const cell of body.querySelectorAll("td, th")) cell.append("\t");
  for (const block of body.querySelectorAll(BLOCKS)) block.append("\n");
  const lines = (body.textContent ?? "").split("\n");
  return lines.filter((line) => line.trim() !== "").join("\n");
}

function toMarkdown(document: Document, url: URL): string {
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
