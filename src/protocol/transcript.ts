import { CUT_MARKER, type Segment, splitMessage, splitStreaming } from "./calls/split.ts";
import type { Message, ResultFacts, ToolCall } from "./message.ts";
import type { ConversationState, History, Notice, Reply, Settings } from "./state.ts";

/** What every view draws. `index` is the log index of the message that a row comes from; `key` is stable. */
export type Row = { key: string; index: number } & (
  | { kind: "user"; text: string; files: string[]; message: Message }
  | { kind: "assistant"; text: string; message: Message | null }
  | { kind: "reasoning"; text: string }
  /** With no result, the call is being written, waits, runs or was never answered. */
  | { kind: "tool"; tool: string; summary: string; call: ToolCall | null; result: ToolResultRow | null }
  | { kind: "system"; text: string; message: Message }
  | { kind: "notice"; notice: Notice }
);

export type ToolRow = Extract<Row, { kind: "tool" }>;

export interface ToolResultRow extends ResultFacts {
  index: number;
  text: string;
  files: string[];
}

type Reading = Pick<Settings, "toolFormat" | "tools">;

/** A message is parsed once, however often the history around it changes. */
const parsed = new WeakMap<Message, Segment[]>();

/** The rows of a run of messages. Each result is folded into the row of its call. */
export function historyRows(
  { start, messages }: Omit<History, "revision">,
  reading: Reading,
  showHidden = false,
): Row[] {
  const rows: Row[] = [];
  let unanswered: ToolRow[] = [];
  for (const [offset, message] of messages.entries()) {
    const index = start + offset;
    const key = `${index}`;
    if (message.hide && !showHidden) continue;
    if (message.role === "assistant") {
      const segments = parsed.get(message) ?? splitMessage(message, reading);
      parsed.set(message, segments);
      const added = segmentRows(segments, index, message);
      unanswered = message.metadata?.segue?.cut ? [] : added.filter((row) => row.kind === "tool");
      rows.push(...added);
    } else if (message.role === "user") {
      unanswered = [];
      rows.push({ kind: "user", key, index, text: message.content, files: message.files ?? [], message });
    } else {
      const row = takeCall(unanswered, message);
      const tool = message.metadata?.tool;
      const result = resultOf(message, index);
      if (row) Object.assign(row, { result, summary: result.summary ?? row.summary });
      else if (tool) rows.push({ kind: "tool", key, index, tool, summary: result.summary ?? "", call: null, result });
      else rows.push({ kind: "system", key, index, text: message.content, message });
    }
  }
  return rows;
}

/** The rows of the reply so far. They have the keys that they will have in the history. */
export function replyRows(reply: Reply, index: number, reading: Reading): Row[] {
  const reasoning: Segment[] = reply.reasoning ? [{ kind: "reasoning", text: reply.reasoning }] : [];
  return segmentRows([...reasoning, ...splitStreaming(reply.text, reading)], index, null);
}

/** A reply's text for a view that says in its own words that it was cut. */
export function unmarkedText({ text, message }: Extract<Row, { kind: "assistant" }>): string {
  const marker = CUT_MARKER.trim();
  return message?.metadata?.segue?.cut && text.endsWith(marker) ? text.slice(0, -marker.length).trimEnd() : text;
}

/** The history's rows with each notice in its place. */
export function withNotices(rows: Row[], { notices, history }: Pick<ConversationState, "notices" | "history">): Row[] {
  const noticeRows = notices
    .filter(({ after }) => after >= history.start)
    .map((notice): Row => ({ kind: "notice", key: notice.id, index: notice.after - 0.5, notice }));
  return noticeRows.length === 0 ? rows : [...rows, ...noticeRows].sort((a, b) => a.index - b.index);
}

/** The first line of a call's main argument. */
function callSummary(call: ToolCall): string {
  const values = call.form === "text" ? [call.argument, call.body] : inputValues(call.input);
  const main = values.find((value) => typeof value === "string" && value.trim() !== "") ?? "";
  const [first = "", second] = `${main}`.trim().split("\n", 2);
  return second === undefined && first.length <= 200 ? first : `${first.slice(0, 200)} …`;
}

function inputValues(input: unknown): unknown[] {
  if (typeof input !== "object" || input === null) return [];
  return ["path" in input ? input.path : "", ...Object.values(input)];
}

function segmentRows(segments: Segment[], index: number, message: Message | null): Row[] {
  return segments.map((segment, position): Row => {
    const place = { key: `${index}.${position}`, index };
    if (segment.kind === "text") return { ...place, kind: "assistant", text: segment.text, message };
    if (segment.kind === "reasoning") return { ...place, kind: "reasoning", text: segment.text };
    const { call } = segment;
    return { ...place, kind: "tool", tool: call.tool, summary: callSummary(call), call, result: null };
  });
}

function takeCall(unanswered: ToolRow[], result: Message): ToolRow | undefined {
  if (result.hide || result.metadata?.segue?.result?.byUser) return undefined;
  const at = result.call_id
    ? unanswered.findIndex(({ call }) => call?.form === "native" && call.id === result.call_id)
    : 0;
  return at < 0 ? undefined : unanswered.splice(at, 1)[0];
}

function resultOf({ content, files = [], metadata }: Message, index: number): ToolResultRow {
  return { index, text: content, files, ...(metadata?.segue?.result ?? { status: statusFromText(content) }) };
}

/** gptme records no status, but its result texts are fixed. */
function statusFromText(content: string): ResultFacts["status"] {
  if (/^(Declined by user|User chose not to execute)/.test(content)) return "declined";
  return /^Error/.test(content) || /\nReturn code: -?[1-9]\d*\s*$/.test(content.slice(-40)) ? "failed" : "ok";
}

/** A call's arguments in full. */
export function callText(call: ToolCall): string {
  if (call.form === "text") return [call.argument, call.body].filter(Boolean).join("\n");
  const values = typeof call.input === "object" && call.input !== null ? Object.values(call.input) : [];
  return values.every((value) => typeof value === "string") ? values.join("\n") : JSON.stringify(call.input, null, 2);
}
