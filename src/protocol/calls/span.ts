import type { ToolCall } from "../message.ts";

/** Why a call that was written cannot run. */
export type Fault = "unclosed" | "ambiguous" | "malformed";

/** A stretch of a reply that is not prose. */
export type Span = { start: number; end: number } & (
  | { kind: "reasoning"; text: string }
  /** A `</think>` with no opener: a chat template opened the reasoning before the reply began. */
  | { kind: "reasoningEnd" }
  /** `settled` is false while more text could still move its end. */
  | { kind: "calls"; calls: ToolCall[]; fault?: Fault; settled: boolean }
);

export function lineEnd(text: string, from: number): number {
  const at = text.indexOf("\n", from);
  return at < 0 ? text.length : at;
}

export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
