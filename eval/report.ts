import { visible } from "../src/protocol/visible.ts";
import type { Attempt } from "./attempt.ts";
import type { Counts } from "./counts.ts";

const HEADINGS = [
  "Format",
  "Passed",
  "Made no call",
  "Steps",
  "Tokens in",
  "Tokens out",
  "Calls",
  "Malformed",
  "Failed",
];

export function progressLine({ format, task, passed, steps, calls, malformed, failed, error }: Attempt): string {
  const counts = `steps ${steps}, calls ${calls}, malformed ${malformed}, failed ${failed}`;
  return visible(`${passed ? "pass" : "FAIL"}  ${format} ${task}: ${counts}${error ? `. ${error}` : ""}`);
}

/** A Markdown table with a row for each format. */
export function report(attempts: Attempt[]): string {
  const formats = [...new Set(attempts.map(({ format }) => format))];
  const rows = formats.map((format) => [format, ...cellsOf(attempts.filter((each) => each.format === format))]);
  const table = [HEADINGS, HEADINGS.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  const uncounted = sum(attempts.map((each) => each.uncounted));
  const errors = attempts.filter(({ error }) => error).length;
  const notes = [
    uncounted > 0 && `Steps with no token count from the server: ${uncounted}.`,
    errors > 0 && `Attempts that ended in an error or ran out of time: ${errors}.`,
  ].filter(Boolean);
  return [table.join("\n"), ...notes].join("\n\n");
}

function cellsOf(attempts: Attempt[]): string[] {
  const total = (key: keyof Counts): string => sum(attempts.map((each) => each[key])).toLocaleString("en-US");
  const tokens = (key: keyof Counts): string => `${total("uncounted") === "0" ? "" : "≥ "}${total(key)}`;
  return [
    `${attempts.filter(({ passed }) => passed).length} of ${attempts.length}`,
    `${attempts.filter(({ calls }) => calls === 0).length}`,
    ...[total("steps"), tokens("tokensIn"), tokens("tokensOut"), total("calls"), total("malformed"), total("failed")],
  ];
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
