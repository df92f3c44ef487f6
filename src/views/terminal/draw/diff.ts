import { diffLines as numberDiff } from "../../../protocol/diff-lines.ts";
import { exact } from "../../../protocol/visible.ts";
import { hang, type Layout, type Line, span } from "../text/line.ts";

const LOOKS = {
  added: { sign: "+", styles: ["good"] },
  removed: { sign: "-", styles: ["bad"] },
  context: { sign: " ", styles: [] },
} as const;

/** One file's unified diff, numbered and coloured. Nothing is cut, since an approval shows it. */
export function diffLines(diff: string, { width }: Layout): Line[] {
  const lines = numberDiff(diff);
  // In a file whose lines all end in CRLF, the CR is no news.
  const isCrlf = lines.every((line) => !("number" in line) || line.text.endsWith("\r"));
  return lines.flatMap((line): Line[] => {
    if (line.kind === "gap") return [[span("     ⋮", "dim")]];
    if (line.kind === "note") return hang([span("       ")], [span(exact(line.text), "dim")], width);
    const { sign, styles } = LOOKS[line.kind];
    const lead = [span(`${line.number} `.padStart(7), "dim"), span(sign, ...styles)];
    return hang(lead, [span(exact(isCrlf ? line.text.slice(0, -1) : line.text), ...styles)], width, "anywhere");
  });
}
