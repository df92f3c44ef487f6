import { LOG_FILE } from "./ids.ts";
import { linesIn } from "./read.ts";

const FEED = Buffer.from("\n");

/**
 * A unified diff of one hunk that turns the log `now` back into the one `before`. It leaves out their common ends.
 * `skipped` counts the common lines that were taken off the start of both.
 */
export function diffBack(now: Buffer, before: Buffer, skipped = 0): Buffer {
  const [ours, earlier] = [[...linesIn(now)], [...linesIn(before)]];
  const shorter = Math.min(ours.length, earlier.length);
  const isSame = (at: number): boolean => (ours.at(at) as Buffer).equals(earlier.at(at) as Buffer);
  let head = 0;
  while (head < shorter && isSame(head)) head++;
  let tail = 0;
  while (tail < shorter - head && isSame(-1 - tail)) tail++;

  const [removed, added] = [ours.slice(head, ours.length - tail), earlier.slice(head, earlier.length - tail)];
  const range = ({ length }: Buffer[]): string => `${skipped + head + (length === 0 ? 0 : 1)},${length}`;
  const marked = (sign: Buffer, lines: Buffer[]): Buffer[] => lines.flatMap((line) => [sign, line, FEED]);
  return Buffer.concat([
    Buffer.from(`--- ${LOG_FILE}\n+++ ${LOG_FILE}\n@@ -${range(removed)} +${range(added)} @@\n`),
    ...marked(Buffer.from("-"), removed),
    ...marked(Buffer.from("+"), added),
  ]);
}
