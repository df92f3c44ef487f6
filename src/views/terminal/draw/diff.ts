import { hang, type Layout, type Line, span } from "../text/line.ts";

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const CHANGES = { "+": "good", "-": "bad" } as const;

/** One file's unified diff, numbered and coloured. Nothing is cut, since an approval shows it. */
export function diffLines(diff: string, { width }: Layout): Line[] {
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
      const number = span(`${sign === "-" ? old : now} `.padStart(7), "dim");
      const text = line.slice(1, isCrlf ? -1 : undefined);
      if (sign !== "+") old++;
      if (sign !== "-") now++;
      const styles = sign === "+" || sign === "-" ? [CHANGES[sign]] : [];
      const rows = hang([number, span(sign, ...styles)], [span(text, ...styles)], width, "anywhere");
      for (const row of rows) lines.push(row);
    }
  }
  return lines;
}
