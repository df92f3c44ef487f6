import { type Syntax, scan } from "../../protocol/calls/scan.ts";
import type { Fault } from "../../protocol/calls/span.ts";
import type { ToolCall } from "../../protocol/message.ts";

export interface WrittenCalls {
  calls: ToolCall[];
  /** Why one more could not run. */
  fault?: Fault;
  /** Where the reply ends, if the model wrote on after its calls. What it writes there, it writes with no result. */
  end?: number;
  /** No later text could change any of this. */
  settled: boolean;
}

/** The first run of calls in a text: those with nothing but blank space between them. */
export function writtenCalls(text: string, syntax: Syntax): WrittenCalls {
  let found: WrittenCalls = { calls: [], settled: false };
  let last: { end: number; settled: boolean } | undefined;
  const isProseUpTo = (to: number): boolean => last !== undefined && text.slice(last.end, to).trim() !== "";
  for (const span of scan(text, syntax)) {
    if (isProseUpTo(span.kind === "reasoning" ? span.end : span.start)) break;
    if (span.kind === "reasoningEnd") {
      found = { calls: [], settled: false };
      last = undefined;
    } else if (span.kind === "calls") {
      if (span.fault) return { ...found, fault: span.fault, end: span.end < text.length ? span.end : undefined };
      for (const call of span.calls) found.calls.push(call);
      last = { end: span.end, settled: span.settled && last?.settled !== false };
    }
  }
  return last && isProseUpTo(text.length) ? { ...found, end: last.end, settled: last.settled } : found;
}

export function explain(fault: Fault, { xml }: Syntax): string {
  if (xml) {
    const what = fault === "unclosed" ? "its tags were not all closed" : "it has no tool's tag";
    return `A call was not run, because ${what}. Write it again as <tool-use><TOOL args="…">BODY</TOOL></tool-use>.`;
  }
  const what = fault === "unclosed" ? "its block was never closed" : "it is not clear which fence closes it";
  return (
    `A call was not run, because ${what}. Write it again, and stop after its closing fence. ` +
    "If its body holds fences, make the outer ones at least two backticks longer."
  );
}
