// Draws a terminal emulator's screen as SVG, still or as a recording.
import { escapeUTF8 } from "entities";

export const BACKGROUND = "#1b1c1f";
const TEXT = "#d9dadd";
const HUES = ["#1b1c1f", "#f0787c", "#8fcf8a", "#e5c07b", "#7fb0f0", "#c79bea", "#62c6d4", TEXT];
const CELL = { width: 9, height: 20 };
const MARGIN = 14;
const CAPTION_HEIGHT = 44;

function colour(index) {
  if (index < 16) return HUES[index % 8];
  if (index >= 232) return `rgb(${Array(3).fill(8 + 10 * (index - 232))})`;
  const levels = [36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6);
  return `rgb(${levels.map((level) => (level ? 55 + 40 * level : 0))})`;
}

function lookOf(cell) {
  const fore = cell.isFgDefault() ? TEXT : colour(cell.getFgColor());
  const back = cell.isBgDefault() ? "" : colour(cell.getBgColor());
  const [fill, behind] = cell.isInverse() ? [back || BACKGROUND, fore] : [fore, back];
  const style = [cell.isBold() && "bold", cell.isDim() && "dim", cell.isItalic() && "italic"].filter(Boolean).join(" ");
  return { fill, behind, style, half: { "▀": "upper", "▄": "lower" }[cell.getChars()] };
}

/** Neighbouring cells that look alike. A symbol stands alone, since a font may give it another width. */
function runsOf(line, cols) {
  const runs = [];
  for (let at = 0; at < cols; at++) {
    const cell = line.getCell(at);
    const [look, text] = [lookOf(cell), cell.getChars() || " "];
    const key = JSON.stringify([look, look.half || /[ -~─]/.test(text) ? "" : at]);
    if (runs.at(-1)?.key === key) runs.at(-1).text += text;
    else runs.push({ ...look, key, at, text });
  }
  return runs;
}

function drawRun({ fill, behind, style, half, at, text }) {
  const box = (colour, y, height) =>
    `<rect x="${at * CELL.width}" y="${y}" width="${text.length * CELL.width}" height="${height}" fill="${colour}"/>`;
  const shade = behind ? box(behind, 0, CELL.height) : "";
  // Terminals draw half blocks to fill the cell, whatever the font.
  if (half) return shade + box(fill, half === "upper" ? 0 : CELL.height / 2, CELL.height / 2);
  const words = text.trim();
  if (!words) return shade;
  const x = (at + text.indexOf(words)) * CELL.width;
  const attributes = `x="${x}" y="15" textLength="${words.length * CELL.width}" fill="${fill}"`;
  return `${shade}<text ${attributes}${style && ` class="${style}"`}>${escapeUTF8(words)}</text>`;
}

/** What is on the screen now, as the markup of each row. */
export function rowsOf({ buffer: { active }, cols, rows }) {
  const line = (row) => active.getLine(active.baseY + row);
  return Array.from({ length: rows }, (_, row) => runsOf(line(row), cols).map(drawRun).join(""));
}

/** Each frame has `rows`, and in a recording its `seconds` and a `caption`. The frames stand in a strip that slides. */
export function toSvg(frames, cols, title) {
  const width = cols * CELL.width + 2 * MARGIN;
  const screenHeight = frames[0].rows.length * CELL.height + 2 * MARGIN;
  const height = screenHeight + (frames[0].caption ? CAPTION_HEIGHT : 0);

  const distinct = [...new Set(frames.flatMap(({ rows }) => rows))].filter(Boolean);
  const strip = frames.map(({ rows, caption }, n) => {
    const uses = rows.map((row, at) => row && `<use href="#r${distinct.indexOf(row)}" y="${at * CELL.height}"/>`);
    const below = caption ? `<text class="caption" y="${screenHeight + 14}">${escapeUTF8(caption)}</text>` : "";
    return `<g transform="translate(${n * width + MARGIN} ${MARGIN})">${uses.join("")}${below}</g>`;
  });

  const total = frames.reduce((sum, { seconds = 0 }) => sum + seconds, 0);
  let elapsed = 0;
  const stops = frames.map(({ seconds }, n) => {
    const stop = `${((100 * elapsed) / total).toFixed(3)}%{transform:translateX(${-n * width}px)}`;
    elapsed += seconds;
    return stop;
  });
  const motion = `#strip{animation:play ${total.toFixed(1)}s step-end infinite}@keyframes play{${stops.join("")}}`;

  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>${escapeUTF8(title)}</title>
<style>text{font:15px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;white-space:pre}rect{shape-rendering:crispEdges}
.bold{font-weight:700}.dim{opacity:.58}.italic{font-style:italic}.caption{font:600 17px system-ui,sans-serif;fill:#fff}
${frames.length > 1 ? motion : ""}</style>
<rect width="${width}" height="${height}" fill="#2b4a52"/><rect width="${width}" height="${screenHeight}" fill="${BACKGROUND}"/>
<defs>
${distinct.map((row, n) => `<g id="r${n}">${row}</g>`).join("\n")}
</defs>
<g id="strip">
${strip.join("\n")}
</g>
</svg>
`;
}
