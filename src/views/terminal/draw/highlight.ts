import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import { type Line, type Span, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";

const GRAMMARS = [
  { grammar: bash, names: ["bash", "sh", "shell", "zsh"] },
  { grammar: c, names: ["c", "h"] },
  { grammar: cpp, names: ["cpp", "c++", "cc", "hpp"] },
  { grammar: diff, names: ["diff", "patch"] },
  { grammar: go, names: ["go", "golang"] },
  { grammar: ini, names: ["ini", "toml"] },
  { grammar: java, names: ["java"] },
  { grammar: json, names: ["json", "jsonc"] },
  { grammar: python, names: ["python", "py", "ipython"] },
  { grammar: ruby, names: ["ruby", "rb"] },
  { grammar: rust, names: ["rust", "rs"] },
  { grammar: sql, names: ["sql"] },
  { grammar: typescript, names: ["typescript", "ts", "tsx", "javascript", "js", "jsx", "mjs", "cjs"] },
  { grammar: xml, names: ["xml", "html", "svg"] },
  { grammar: yaml, names: ["yaml", "yml"] },
];

const SCOPES: Record<string, Style> = {
  "hljs-keyword": "keyword",
  "hljs-name": "keyword",
  "hljs-string": "string",
  "hljs-regexp": "string",
  "hljs-number": "literal",
  "hljs-literal": "literal",
  "hljs-attr": "literal",
  "hljs-title": "bold",
  "hljs-section": "bold",
  "hljs-comment": "dim",
  "hljs-meta": "dim",
  "hljs-addition": "good",
  "hljs-deletion": "bad",
};

const LONGEST_LINE = 500;
const LONGEST_CARRY = 3000;

type Lowlight = ReturnType<typeof createLowlight>;
type Node = ReturnType<Lowlight["highlight"]>["children"][number];

/** Grammars are compiled on first use, and kept. */
let lowlight: Lowlight | undefined;

/** Colours code a line at a time, so that a growing block is never coloured again from its top. */
export class Highlighter {
  readonly #language: string | undefined;
  /** The lines since the start of a string or comment that is still open. */
  #carry = "";

  constructor(language: string) {
    const known = GRAMMARS.find(({ names }) => names.includes(language.toLowerCase()));
    this.#language = known?.names[0];
    if (!known || !this.#language) return;
    lowlight ??= createLowlight();
    if (!lowlight.registered(this.#language)) lowlight.register(this.#language, known.grammar);
  }

  /** A line that is not `complete` will be given again. */
  line(text: string, complete = true): Line {
    if (!lowlight || !this.#language || text.length > LONGEST_LINE) return [span(text)];
    const source = `${this.#carry}${text}\n`;
    let skipped = this.#carry.length;
    let open = false;
    const spans: Span[] = [];
    const walk = (node: Node, style?: Style): void => {
      if (node.type === "element") {
        const [scope = ""] = node.properties.className as string[];
        for (const child of node.children) walk(child, SCOPES[scope] ?? style);
      } else if (node.type === "text") {
        const own = node.value.slice(Math.max(0, skipped)).replace("\n", "");
        skipped -= node.value.length;
        open = style === "string" || style === "dim";
        if (own !== "") spans.push(style ? span(own, style) : span(own));
      }
    };
    for (const node of lowlight.highlight(this.#language, source).children) walk(node);
    if (complete) this.#carry = open && source.length < LONGEST_CARRY ? source : "";
    return spans;
  }
}
