import { isTooDeep, tryJson } from "../json.ts";
import type { ToolCall } from "../message.ts";
import { matchAt, type Span } from "./span.ts";

export type NativeCall = Extract<ToolCall, { form: "native" }>;

const HEAD = /@([^\s()]+)\(([^\s()]+)\): *(?=\{|$)/y;
const STRING_FIELD = /\s*[{,]\s*"([\w-]+)"\s*:\s*"/y;
/** An escape that the end of the text has cut. */
const HALF_ESCAPE = /\\(u[\da-fA-F]{0,3})?$/;

/** How a native call begins in a message's content; its input follows as JSON. */
export function callHead(tool: string, id: string): string {
  return `@${tool}(${id}): `;
}

/** The `@name(id): {json}` at `start`, if there is one. */
export function readNative(text: string, start: number): Span | null {
  HEAD.lastIndex = start;
  const [head, tool, id] = HEAD.exec(text) ?? [];
  if (!head || !tool || !id) return null;
  const from = start + head.length;
  const end = objectEnd(text, from);
  const json = text.slice(from, end);
  const parsed = end === undefined ? undefined : tryJson(json);
  const input = isTooDeep(parsed) ? undefined : parsed;
  const calls: ToolCall[] = [{ form: "native", tool, id, input: input ?? stringsSoFar(json) }];
  const fault = input === undefined ? "malformed" : undefined;
  return { kind: "calls", start, end: end ?? text.length, calls, fault, settled: true };
}

/** Segue writes real calls last, one a line. Reading from the end, no prose can hide them or pass for one. */
export function takeRealCalls(content: string, ids: readonly string[]): { prose: string; calls: ToolCall[] } {
  const calls: ToolCall[] = [];
  let prose = ids.length > 0 ? content.trimEnd() : content;
  for (const id of ids.toReversed()) {
    const start = prose.lastIndexOf("\n") + 1;
    const span = readNative(prose, start);
    const call = span?.kind === "calls" && !span.fault ? span.calls[0] : undefined;
    if (call?.form !== "native" || call.id !== id) continue;
    calls.push(call);
    prose = prose.slice(0, Math.max(0, start - 1));
  }
  return { prose, calls: calls.reverse() };
}

function objectEnd(text: string, from: number): number | undefined {
  const marks = /["\\{}]/g;
  let depth = 0;
  let quoted = false;
  for (marks.lastIndex = from; marks.test(text); ) {
    const mark = text[marks.lastIndex - 1];
    if (mark === "\\") marks.lastIndex++;
    else if (mark === '"') quoted = !quoted;
    else if (!quoted) depth += mark === "{" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return undefined;
}

/** Enough of an unfinished input to show: its leading string fields. */
function stringsSoFar(json: string): Record<string, unknown> {
  const fields: [string, unknown][] = [];
  for (let field = matchAt(STRING_FIELD, json, 0); field; ) {
    const from = field.index + field[0].length;
    const end = stringEnd(json, from);
    const value = json.slice(from, end);
    fields.push([field[1] ?? "", tryJson(`"${value}"`) ?? tryJson(`"${value.replace(HALF_ESCAPE, "")}"`) ?? ""]);
    field = matchAt(STRING_FIELD, json, end + 1);
  }
  return Object.fromEntries(fields);
}

/** A pattern for a whole string would overflow the stack on a long one. */
function stringEnd(json: string, from: number): number {
  let at = from;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at;
}
