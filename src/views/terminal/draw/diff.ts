import { hang, type Layout, type Line, padded, restyled, span } from "../text/line.ts";

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const CHANGES = {
  "+": { sign: "good", shade: "addedShade" },
  "-": { sign: "bad", shade: "removedShade" },
} as const;

/** One file's unified diff, numbered and coloured. Nothing is cut, since an approval shows it. */
export function diffLines(diff: string, { width, soft }: Layout): Line[] {
  const source = diff.replace(/\n$/, "").split("\n");
  const first = source.findIndex((line) => HUNK.test(line));
  if (first < 0) return source.flatMap((line) => hang([span("  ")], [span(line)], width, "anywhere"));
  // In a file whose lines all end in CRLF, the CR is no news.
  const body = source.slice(first);
  const isCrlf = body.every((line) => line.endsWith("\r") || !/^[ +-]/.test(line));
  const lines: Line[] = [];
  let old = 0;
  let now = 0;
  for (const line of body) {
    const hunk = HUNK.exec(line);
    const sign = line[0] ?? " ";
    if (hunk) {
      [old, now] = [Number(hunk[1]), Number(hunk[2])];
      if (lines.length > 0) lines.push([span("     ⋮", "dim")]);
    } else if (sign === "\\") {
      lines.push(...hang([span("       ")], [span(line.slice(2), "dim")], width));
    } else {
      const change = sign === "+" || sign === "-" ? CHANGES[sign] : null;
      const number = span(`${sign === "-" ? old : now} `.padStart(7), "dim");
      const text = line.slice(1, isCrlf ? -1 : undefined);
      if (sign !== "+") old++;
      if (sign !== "-") now++;
      const mark = change ? span(sign, change.sign) : span(" ");
      const content = change ? span(text, change.sign) : span(text);
      for (const row of hang([number, mark], [content], width, "anywhere")) {
        lines.push(change && !soft ? restyled(padded(row, width), change.shade) : row);
      }
    }
  }
  return lines;
}
