import type { Cursor } from "../device/live-area.ts";
import type { Field } from "../input/dialog.ts";
import { type Fold, foldedOffset } from "../input/folds.ts";
import { clip, type Line, lineWidth, span, spread } from "../text/line.ts";
import { textWidth } from "../text/width.ts";

/** The rows of a text field around its cursor. */
export function fieldFrame(field: Field, width: number, most: number): { lines: Line[]; cursor: Cursor } {
  const { mark = "> ", placeholder = "", secret } = field;
  const lead = span(mark, "accent", "bold");
  const indent = textWidth(mark);
  // One column is kept for the cursor, and one for a space that hangs over the edge.
  const room = Math.max(2, width - indent - 2);
  const editor = field.editor.shown(room);
  if (editor.text === "" || secret) {
    const masked = "*".repeat(Math.min(room, editor.text.length));
    const content = masked === "" ? span(placeholder, "dim") : span(masked);
    return { lines: [clip([lead, content], width)], cursor: { row: 0, column: indent + masked.length } };
  }
  const { rows, at } = editor.rowsAround(most);
  const first = Math.max(0, Math.min(at - Math.floor(most / 2), rows.length - most));
  const shown = rows.slice(first, first + most);
  const lines = shown.map(({ start, end }, row): Line => {
    const isCut = row === 0 && start > 0;
    const content = rowSpans(field.editor.folds, editor.text, start, end);
    const line = [row === 0 ? lead : span(" ".repeat(indent)), ...content];
    const goesOn = row === shown.length - 1 && end < editor.text.length;
    const arrow = goesOn ? "↓" : isCut ? "↑" : "";
    return arrow && most > 1 && lineWidth(content) <= room ? spread(line, [span(arrow, "dim")], width) : line;
  });
  const column = indent + textWidth(editor.text.slice(rows[at]?.start, editor.cursor));
  return { lines, cursor: { row: at - first, column } };
}

/** One row of a folded text, with the labels set off from what was typed. */
function rowSpans(folds: readonly Fold[], text: string, start: number, end: number): Line {
  const edges = folds.flatMap((fold) => [fold.start, fold.end].map((offset) => foldedOffset(folds, offset)));
  const cuts = [start, ...edges.map((edge) => Math.max(start, Math.min(end, edge))), end];
  return cuts.slice(1).map((cut, at) => span(text.slice(cuts[at], cut), ...(at % 2 ? ["accent" as const] : [])));
}
