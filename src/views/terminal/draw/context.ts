import { dollars, shortCount } from "../../../protocol/amounts.ts";
import { CONTEXT_PART_NAMES, CONTEXT_PARTS, type ContextPart, type ContextUse } from "../../../protocol/state.ts";
import { clip, hang, type Line, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";

/** Each part has a glyph of its own, so that the picture reads without colour. */
const PARTS: Record<ContextPart, { glyph: string; style: Style }> = {
  prompt: { glyph: "▓", style: "keyword" },
  tools: { glyph: "▒", style: "keyword" },
  files: { glyph: "▞", style: "good" },
  messages: { glyph: "█", style: "accent" },
  toolOutput: { glyph: "▚", style: "warning" },
};
const MAP_ROWS = 3;
const METER_CELLS = 8;

const percent = (tokens: number, window: number): string =>
  tokens > 0 && tokens < window / 200 ? "<1%" : `${Math.round((100 * tokens) / window)}%`;

export function contextMeter({ used, window, measured, compactAt }: ContextUse): Line {
  const filled = Math.min(METER_CELLS, Math.ceil((METER_CELLS * used) / window));
  const share = percent(used, window);
  return [
    span("▰".repeat(filled), used > compactAt * 0.9 ? "warning" : "accent"),
    span(`${"▱".repeat(METER_CELLS - filled)} ${measured || share === "<1%" ? "" : "~"}${share}`, "dim"),
  ];
}

/** The context window, drawn by part. */
export function contextLines(context: ContextUse, fullWidth: number): Line[] {
  const { used, window, measured, windowKnown, parts, largest, compactAt, spent } = context;
  const width = Math.min(fullWidth, 76);
  const size = `${measured ? "" : "~"}${shortCount(used)} of ${shortCount(window)} tokens (${percent(used, window)})`;
  const entry = (mark: Line, label: string, tokens: number, about = "~"): Line => [
    ...mark,
    span(` ${label.padEnd(14)}${`${about}${shortCount(tokens)}`.padStart(8)}`),
    span(percent(tokens, window).padStart(6), "dim"),
  ];
  const cost = spent.cost === null ? "no price is known" : dollars(spent.cost);
  const totals = `${shortCount(spent.input)} in (${shortCount(spent.cached)} cached), ${shortCount(spent.output)} out`;
  return [
    ...hang([span("Context window  ", "bold")], [span(size + (windowKnown ? "" : "; its size is assumed"))], width),
    ...windowMap(context, width),
    ...CONTEXT_PARTS.map((part) =>
      entry([span(PARTS[part].glyph, PARTS[part].style)], CONTEXT_PART_NAMES[part], parts[part]),
    ),
    entry([span("·", "dim")], "Free", Math.max(0, window - used)),
    entry([span("│", "bad")], "Compacts at", compactAt, ""),
    ...largest.slice(0, 5).map(({ label, part, tokens }, at) => {
      const lead = [span((at === 0 ? "Largest" : "").padEnd(9), "dim"), span(PARTS[part].glyph, PARTS[part].style)];
      return clip([...lead, span(`${`~${shortCount(tokens)}`.padStart(7)}  ${label}`)], width);
    }),
    ...context.instructionFiles.flatMap((file, at) =>
      hang([span((at === 0 ? "Follows" : "").padEnd(9), "dim")], [span(file)], width),
    ),
    ...hang([span("Cost     ", "dim")], [span(`${cost}; ${totals}`)], width),
    [span("~ marks an estimate.", "dim")],
  ];
}

function windowMap({ parts, window, compactAt }: ContextUse, width: number): Line[] {
  const count = width * MAP_ROWS;
  const filled = CONTEXT_PARTS.flatMap((part) => {
    const length = Math.min(count, Math.ceil((count * parts[part]) / window));
    return Array.from({ length }, () => span(PARTS[part].glyph, PARTS[part].style));
  });
  const threshold = Math.min(count - 1, Math.floor((count * compactAt) / window));
  const cells = Array.from({ length: count }, (_, at) =>
    at === threshold ? span("│", "bad") : (filled[at] ?? span("·", "dim")),
  );
  return Array.from({ length: MAP_ROWS }, (_, row) => cells.slice(row * width, (row + 1) * width));
}
