import type { Message } from "../protocol/message.ts";
import { idsOf } from "../protocol/message-ids.ts";
import { type History, PAGE_MESSAGES, pageOf } from "../protocol/state.ts";
import { parseLog } from "./read.ts";

export type Tail = Omit<History, "revision">;

/** A shorter log is parsed too soon to be worth showing in part. */
const SHORTEST_BYTES = 512 * 1024;
/** The lines before the page show whether its ids depend on earlier messages. */
const LINES_READ = 2 * PAGE_MESSAGES;
const LONGEST_BLANK_LINE = "\r\n".length;

/**
 * The last page of a long log, with the lines before it counted and not parsed; `null` if the end gives cause for doubt.
 * It is wrong only if an earlier line is damaged, or has the timestamp of a message on the page.
 */
export function readTail(log: Buffer): Tail | null {
  if (log.length < SHORTEST_BYTES) return null;
  const starts: number[] = [];
  for (let start = 0, end = 0; start < log.length; start = end) {
    end = log.indexOf(0x0a, start) + 1 || log.length;
    if (end - start > LONGEST_BLANK_LINE) starts.push(start);
  }
  const skipped = starts.length - LINES_READ;
  if (skipped <= 0) return null;
  const { messages: last, damaged } = parseLog(log.subarray(starts[skipped]));
  if (last.length < LINES_READ || damaged.length > 0) return null;
  const { start, ids, messages } = pageOf(last, "");
  const dependsOnFirst = `${idsOf(last.slice(1), start - 1)}` !== `${ids}`;
  return dependsOnFirst ? null : { start: skipped + start, ids, messages };
}

export function isTailOf(log: readonly Message[], tail: Tail): boolean {
  const { start, ids } = pageOf(log, "");
  return start === tail.start && `${ids}` === `${tail.ids}`;
}
