import { runInNewContext } from "node:vm";
import { Readability } from "@mozilla/readability";
import sniffEncoding from "html-encoding-sniffer";
import { parseHTML } from "linkedom";
import TurndownService from "turndown";
import { Refusal } from "../../protocol/refusal.ts";
import type { Page } from "./fetch.ts";

const CONVERSION_SECONDS = 5;

export function pageText({ url, type, bytes }: Page): string {
  const isHtml = /html/.test(type.subtype);
  const declared = type.params.get("charset") ?? undefined;
  const hints = { xml: !isHtml, transportLayerEncodingLabel: declared, defaultEncoding: "UTF-8" };
  // Without `stream`, Node 20 reads windows-1252 as ISO 8859-1.
  const text = new TextDecoder(sniffEncoding(bytes, hints)).decode(bytes, { stream: true });
  if (!isHtml) return text;
  try {
    // Deep nesting can take these libraries minutes, and only vm can stop code that does not yield.
    return runInNewContext(
      "convert()",
      { convert: () => toMarkdown(text, url) },
      { timeout: CONVERSION_SECONDS * 1000 },
    );
  } catch {
    throw new Refusal("tooLarge", `${url} is too large or too deeply nested to convert. Download it in the shell.`);
  }
}

function toMarkdown(html: string, url: URL): string {
  // linkedom does not supply the elements that HTML lets a page leave out.
  const { document } = parseHTML(
    /<body[\s>]/i.test(html) && /<html[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`,
  );
  const title = document.querySelector("title")?.textContent?.trim();
  const base = URL.parse(document.querySelector("base")?.getAttribute("href") ?? "", url) ?? url;
  for (const unread of document.querySelectorAll("script, style, template, svg, title, img[src^='data:']"))
    unread.remove();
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
