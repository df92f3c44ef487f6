import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { hang, type Line, lineWidth, padded, plainText, restyled, span, wrap } from "../text/line.ts";
import type { Style } from "../text/palette.ts";

const MARKUP = /[*_`~[<\\]|^(?:[#>+-]|\d+[.)])/;
const RULE = /^([*_-])(?:[ \t]*\1){2,}[ \t]*$/;
const HEADING = /^#{1,6}(?:\s|$)/;
const QUOTE_OR_ITEM = /^(?:(>)[ \t]*|(?:[*+-]|(\d{1,9})[.)])(?:[ \t]+|$)(?:\[([ xX])\] +(?=\S))?)/;
const MARKS = /[*_`~[<\\|]/g;
const DEEP_NESTING = /^(?:\s*(?:>|[*+-]\s|\d+[.)]\s)){13}/;
/** marked may scan the rest of a line for each mark in it. */
const MARKED_LINE = { length: 4000, marksTimesLength: 200_000 };
const EMPHASES = { strong: "bold", em: "italic", del: "strike" } as const;

/** One line of Markdown that is outside any fence or table. */
export function proseLines(source: string, width: number): Line[] {
  const text = source.trimStart();
  const indent = [span(source.slice(0, Math.min(source.length - text.length, 16)))];
  if (!MARKUP.test(text) || !isQuickToLex(text)) return hang(indent, [span(text)], width);
  return blockLines(text, indent, width);
}

/** marked also recurses for each level of quotes and lists, until the stack overflows, and ends a line at a CR. */
function isQuickToLex(line: string): boolean {
  if (line.length > MARKED_LINE.length || DEEP_NESTING.test(line) || line.includes("\r")) return false;
  return (line.match(MARKS)?.length ?? 0) * line.length <= MARKED_LINE.marksTimesLength;
}

/** A line's own marks are read here, since marked's patterns for whole blocks take longer to compile than Node to start. */
function blockLines(text: string, mark: Line, width: number): Line[] {
  if (RULE.test(text)) return [[span("─".repeat(Math.min(width, 40)), "dim")]];
  if (HEADING.test(text)) {
    const title = text.replace(/^#+/, "").trimEnd().replace(/\s#+$/, "").trim();
    return hang(mark, restyled(inline(Lexer.lexInline(title)), "bold", "accent"), width);
  }
  const [opening, quote, number, box] = QUOTE_OR_ITEM.exec(text) ?? [];
  if (!opening) return hang(mark, inline(Lexer.lexInline(text)), width);
  if (lineWidth(mark) >= Math.min(24, width - 12)) return hang(mark, [span(text)], width);
  const bullet = `${number ? `${Number(number)}.` : "•"} ${box ? `[${box.toLowerCase()}] ` : ""}`;
  const [rest, inner] = [text.slice(opening.length), [...mark, span(quote ? "│ " : bullet, "dim")]];
  return box ? hang(inner, inline(Lexer.lexInline(rest)), width) : blockLines(rest, inner, width);
}

function inline(tokens: Token[], styles: Style[] = []): Line {
  return (tokens as MarkedToken[]).flatMap((token): Line => {
    switch (token.type) {
      case "strong":
      case "em":
        return inline(token.tokens, [...styles, EMPHASES[token.type]]);
      case "del":
        // A lone tilde is far more often a home folder or "about".
        return token.raw.startsWith("~~") ? inline(token.tokens, [...styles, "strike"]) : [span(token.raw, ...styles)];
      case "codespan":
        return [span(token.text, ...styles, "accent")];
      case "escape":
        return [span(token.text, ...styles)];
      case "link": {
        const label = inline(token.tokens, [...styles, "underline"]);
        return token.href.endsWith(token.text) ? label : [...label, span(` (${token.href})`, "dim")];
      }
      default:
        return [span(token.raw, ...styles)];
    }
  });
}

/** Lines that begin with a bar. Columns that do not fit give up width, the widest first, and wrap. */
export function tableBlockLines(source: string[], width: number): Line[] {
  const table = tableOf(source);
  if (!table || table.header.length * 6 > width) return source.flatMap((line) => proseLines(line, width));

  const rows = [table.header, ...table.rows].map((cells, row) =>
    cells.map((cell) => inline(cell.tokens, row === 0 ? ["bold"] : [])),
  );
  const natural = table.header.map((_, column) => Math.max(2, ...rows.map((cells) => lineWidth(cells[column] ?? []))));
  const total = (most: number): number => natural.reduce((sum, wanted) => sum + Math.min(wanted, most) + 2, -2);
  let most = Math.min(width, Math.max(...natural));
  while (total(most) > width) most--;
  const widths = natural.map((wanted) => Math.min(wanted, most));

  const drawn = rows.map((cells) => {
    const wrapped = widths.map((room, column) => wrap(cells[column] ?? [], room));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, row) =>
      widths.flatMap((room, column) => {
        const cell = wrapped[column]?.[row] ?? [];
        return column === widths.length - 1 ? cell : padded(cell, room + 2);
      }),
    );
  });
  const rule = [span(widths.map((room) => "─".repeat(room)).join("  "), "dim")];
  return [...(drawn[0] ?? []).filter((line) => plainText(line).trim() !== ""), rule, ...drawn.slice(1).flat()];
}

function tableOf(source: string[]): Tokens.Table | null {
  if (!source.every(isQuickToLex)) return null;
  const text = source.map((line) => line.trim()).join("\n");
  // Blocks first: lines that are no table make one paragraph, which may be too long for the inline pass.
  const blocks = new Lexer().blockTokens(text);
  return blocks.length === 1 && blocks[0]?.type === "table" ? (Lexer.lex(text)[0] as Tokens.Table) : null;
}
