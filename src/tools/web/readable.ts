import { Readability } from "@mozilla/readability";
import sniffEncoding from "html-encoding-sniffer";
import { parseHTML } from "linkedom";
import TurndownService from "turndown";
import { occurrences } from "../files/text-file.ts";

const MOST_TAGS = 300_000;
/** Past either, Markdown takes too long, and the page is read as plain text. */
const MARKDOWN_LIMITS = { tags: 20_000, depth: 100 };
const BLOCKS = "p, div, li, tr, br, pre, dt, dd, h1, h2, h3, h4, h5, h6";

export interface PageSource {
  url: string;
  isHtml: boolean;
  /** As the server declared it. */
  charset: string | undefined;
  bytes: Uint8Array;
}

export function pageText({ url, isHtml, charset, bytes }: PageSource): string {
  const hints = { xml: !isHtml, transportLayerEncodingLabel: charset, defaultEncoding: "UTF-8" };
  // Without `stream`, Node 20 reads windows-1252 as ISO 8859-1.
  const text = new TextDecoder(sniffEncoding(bytes, hints)).decode(bytes, { stream: true });
  if (!isHtml) return text;
  const tags = occurrences(text, "<");
  if (tags > MOST_TAGS) throw new Error(`it has over ${MOST_TAGS} tags`);
  const document = parsePage(text);
  const isSimple = tags <= MARKDOWN_LIMITS.tags && !isDeeper(document.body, MARKDOWN_LIMITS.depth);
  return isSimple ? toMarkdown(document, new URL(url)) : toPlainText(document);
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
