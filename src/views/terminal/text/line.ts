import { visible } from "../../../protocol/visible.ts";
import type { Style } from "./palette.ts";
import { fittingLength, rowStarts, TAB, textWidth } from "./width.ts";

/** Made only by `span`, so that no control code in any text can reach the terminal. */
export interface Span {
  readonly text: string;
  readonly styles: readonly Style[];
}

export type Line = readonly Span[];

export interface Layout {
  width: number;
  /** The terminal wraps what is likely to be copied, such as code, so that it stays one line. */
  soft: boolean;
}

export function span(text: string, ...styles: Style[]): Span {
  return { text: visible(text).replaceAll("\t", TAB).replaceAll("\n", " "), styles };
}

export const plainText = (line: Line): string => line.map(({ text }) => text).join("");

export const lineWidth = (line: Line): number => textWidth(plainText(line));

export const restyled = (line: Line, ...added: Style[]): Line =>
  line.map(({ text, styles }) => ({ text, styles: [...styles, ...added] }));

/** The part of a line between two offsets in its text. */
export function sliceLine(line: Line, from: number, to = Infinity): Line {
  const slice: Span[] = [];
  let at = 0;
  for (const { text, styles } of line) {
    const part = text.slice(Math.max(0, from - at), Math.max(0, to - at));
    if (part !== "") slice.push({ text: part, styles });
    at += text.length;
  }
  return slice;
}

export function wrap(line: Line, width: number, breaks: "words" | "anywhere" = "words"): Line[] {
  const text = plainText(line);
  const starts = rowStarts(text, Math.max(2, width), breaks);
  return starts.map((start, row) => {
    const end = starts[row + 1] ?? text.length;
    return sliceLine(line, start, breaks === "words" && text[end - 1] === " " ? end - 1 : end);
  });
}

/** Wraps a line behind a mark, with its later rows indented as far. */
export function hang(mark: Line, line: Line, width: number, breaks: "words" | "anywhere" = "words"): Line[] {
  const indent = lineWidth(mark);
  const blank = [span(" ".repeat(indent))];
  return wrap(line, width - indent, breaks).map((row, at) => [...(at === 0 ? mark : blank), ...row]);
}

export function clip(line: Line, width: number): Line {
  const text = plainText(line);
  if (fittingLength(text, width) === text.length) return line;
  return [...sliceLine(line, 0, fittingLength(text, width - 1)), span("…", "dim")];
}

export const padded = (line: Line, width: number): Line => [
  ...line,
  span(" ".repeat(Math.max(0, width - lineWidth(line)))),
];

/** One line with `right` at its far end. */
export function spread(left: Line, right: Line, width: number): Line {
  const room = width - lineWidth(right);
  return room < 4 ? clip(left, width) : [...padded(clip(left, room - 1), room), ...right];
}

export const linesOf = (text: string): string[] => text.split(/\r?\n/);

export const plainLines = (text: string, width: number): Line[] =>
  linesOf(text).flatMap((line) => wrap([span(line)], width));
