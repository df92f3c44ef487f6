import type { Frame, Size } from "./frame.ts";

const CODES = /\x1b\[[\d;:]*m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\0-\x08\n-\x1f\x7f-\x9f]/g;
/** tmux marks line-drawing characters with shift out and shift in. */
const CHARACTER_SETS: Record<string, string> = { "\x0e": "\x1b(0", "\x0f": "\x1b(B" };
const PLAIN = "\x1b[0m\x1b(B";
/** Clears the row in the plain style, and keeps the style that the last row left. */
const CLEAR_ROW = "\x1b7\x1b[0m\x1b[2K\x1b8";

/**
 * The escape codes that draw a frame in the top rows of a screen. Of the frame's own codes only styles pass, so what
 * runs in the terminal cannot reach the user's clipboard or make their terminal answer.
 */
export function paint({ rows, cursor }: Frame, size: Size): string {
  // Another view may have made the terminal taller than this one. The rows above the cursor then give way.
  const above = Math.max(0, Math.min(rows.length, (cursor?.row ?? 0) + 1) - size.rows);
  const drawn = Array.from({ length: above + size.rows }, (_, at) => {
    const text = (rows[at] ?? "").replace(CODES, (code) =>
      code.startsWith("\x1b[") ? code : (CHARACTER_SETS[code] ?? ""),
    );
    return `${moveTo(at - above, 0)}${CLEAR_ROW}${text}`;
  });
  const caret = cursor ? `${moveTo(cursor.row - above, cursor.column)}\x1b[?25h` : "";
  return `\x1b[?25l\x1b[?7l${PLAIN}${drawn.join("")}${PLAIN}\x1b[?7h${caret}`;
}

function moveTo(row: number, column: number): string {
  return `\x1b[${Math.max(0, row) + 1};${Math.max(0, column) + 1}H`;
}
