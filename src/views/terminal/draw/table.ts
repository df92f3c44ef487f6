import { hang, type Layout, type Line, lineWidth, padded, span } from "../text/line.ts";

/** Rows in columns. The last column wraps, and goes beneath the others where they leave it no room. */
export function columnLines(rows: string[][], { width }: Layout): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, cell] of row.slice(0, -1).entries())
      widths[at] = Math.max(widths[at] ?? 0, lineWidth([span(cell)]));
  }
  return rows.flatMap((row) => {
    const lead = row
      .slice(0, -1)
      .flatMap((cell, at) => padded([at === 0 ? span(cell, "accent") : span(cell)], (widths[at] ?? 0) + 2));
    const last = [span(row.at(-1) ?? "")];
    if (lineWidth(lead) + 16 <= width) return hang(lead, last, width);
    return [...hang([], lead, width), ...hang([span("  ")], last, width)];
  });
}
