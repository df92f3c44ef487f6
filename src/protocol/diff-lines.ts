/** A line of a unified diff, without its first column. A removed line has its old number, the others their new one. */
export type DiffLine =
  | { kind: "added" | "removed" | "context"; number: number; text: string }
  /** Lines are left out here, between two hunks. */
  | { kind: "gap" }
  /** Such as "No newline at end of file". */
  | { kind: "note"; text: string };

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const FILE_HEADER = /^(--- |\+\+\+ |Index: |diff |index |=+$|$)/;

/** Numbers a diff for display. A diff that was cut short gives the lines that it has. */
export function diffLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, left] = [0, 0, 0];
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const hunk = HUNK.exec(line);
    const text = line.slice(1);
    if (hunk) {
      if (lines.length > 0) lines.push({ kind: "gap" });
      [before, after, left] = [Number(hunk[1]), Number(hunk[3]), Number(hunk[2] ?? 1) + Number(hunk[4] ?? 1)];
    } else if (left > 0 && line[0] === "+") {
      lines.push({ kind: "added", number: after++, text });
      left--;
    } else if (left > 0 && line[0] === "-") {
      lines.push({ kind: "removed", number: before++, text });
      left--;
    } else if (left > 0 && line[0] === " ") {
      lines.push({ kind: "context", number: after++, text });
      before++;
      left -= 2;
    } else if (!FILE_HEADER.test(line)) {
      lines.push({ kind: "note", text: line.replace(/^\\ /, "") });
    }
  }
  return lines;
}
