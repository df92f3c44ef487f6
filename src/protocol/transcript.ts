import { CUT_MARKER, type Segment, splitMessage } from "./calls/split.ts";
import { StreamingSplitter } from "./calls/streaming.ts";
import type { Message, ToolCall } from "./message.ts";
import { callId } from "./message-ids.ts";
import { shellCommandOf } from "./outcome.ts";
import { resultRow, type ToolResultRow } from "./results.ts";
import type { ConversationState, Notice, Reply, Run, Settings } from "./state.ts";
import { messageCount } from "./state.ts";

/**
 * What every view draws. `index` is the log index of the message that a row comes from; `key` is stable.
 * `id` is that message's id, or a call's own; it is empty until the message is in the log.
 */
export type Row = { key: string; index: number } & (
  | { kind: "user"; id: string; text: string; files: string[]; message: Message }
  | { kind: "assistant"; id: string; text: string; message: Message | null }
  | { kind: "reasoning"; text: string }
  /** With no result, the call is being written, waits, runs or was never answered. */
  | { kind: "tool"; id: string; tool: string; summary: string; call: ToolCall | null; result: ToolResultRow | null }
  | { kind: "system"; text: string; message: Message }
  | { kind: "notice"; notice: Notice }
);

export type ToolRow = Extract<Row, { kind: "tool" }>;

type Reading = Pick<Settings, "toolFormat" | "tools">;

/** A message is parsed once, however often the history around it changes. */
const parsed = new WeakMap<Message, Segment[]>();

/** The rows of a run of messages. Each result is folded into the row of its call. */
export function historyRows(
  { start, messages, ids = [] }: Run & { ids?: string[] },
  reading: Reading,
  showHidden = false,
): Row[] {
  const rows: Row[] = [];
  let unanswered: ToolRow[] = [];
  for (const [offset, message] of messages.entries()) {
    const index = start + offset;
    const key = `${index}`;
    const id = ids[offset] ?? "";
    if (message.hide && !showHidden) continue;
    if (message.role === "assistant") {
      const segments = parsed.get(message) ?? splitMessage(message, reading);
      parsed.set(message, segments);
      const added = segmentRows(segments, index, message, id);
      unanswered = message.metadata?.segue?.cut ? [] : added.filter((row) => row.kind === "tool");
      for (const row of added) rows.push(row);
    } else if (message.role === "user") {
      unanswered = [];
      rows.push({ kind: "user", id, key, index, text: message.content, files: message.files ?? [], message });
    } else {
      const row = takeCall(unanswered, message);
      const tool = message.metadata?.tool;
      const result = resultRow(message, index);
      if (row) Object.assign(row, { result, summary: result.summary ?? row.summary });
      else if (tool)
        rows.push({ kind: "tool", id, key, index, tool, summary: result.summary ?? "", call: null, result });
      else rows.push({ kind: "system", key, index, text: message.content, message });
    }
  }
  return rows;
}

/** The rows of the reply so far. They have the keys that they will have in the history. A view keeps its `splitter`. */
export function replyRows(reply: Reply, index: number, reading: Reading, splitter = new StreamingSplitter()): Row[] {
  const reasoning: Segment[] = reply.reasoning ? [{ kind: "reasoning", text: reply.reasoning }] : [];
  return segmentRows([...reasoning, ...splitter.split(reply.text, reading)], index, null, "");
}

/** Rows for the calls that run or wait and that no reply holds, such as the user's own command. */
export function looseCallRows(
  { history, running, approvals }: Pick<ConversationState, "history" | "running" | "approvals">,
  rows: readonly { kind: string; id?: string }[],
): ToolRow[] {
  const index = messageCount(history);
  return [...running, ...approvals.filter(({ ofSandbox, subagent }) => !ofSandbox && !subagent)]
    .filter(({ id }) => rows.findLastIndex((row) => row.kind === "tool" && row.id === id) < 0)
    .filter(({ id }) => history.messages.at(-1)?.metadata?.segue?.result?.call !== id)
    .map(({ id, call, summary }, at) => ({
      kind: "tool",
      id,
      key: `${index + at}`,
      index,
      tool: call.tool,
      summary,
      call,
      result: null,
    }));
}

/** A reply's text for a view that says in its own words that it was cut. */
export function unmarkedText({ text, message }: Extract<Row, { kind: "assistant" }>): string {
  const marker = CUT_MARKER.trim();
  return message?.metadata?.segue?.cut && text.endsWith(marker) ? text.slice(0, -marker.length).trimEnd() : text;
}

/** The messages end where the model still owes a reply: in a prompt, a result of its call, or a reply that was cut. */
export function isUnfinished(messages: readonly Message[]): boolean {
  const last = messages.findLast(({ hide }) => !hide);
  const said = messages.findLast(({ hide, role }) => !hide && role !== "system");
  if (!last || !said) return false;
  if (said.role === "user") return shellCommandOf(said.content) === null;
  return last === said ? said.metadata?.segue?.cut !== undefined : !last.metadata?.segue?.compaction;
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
  return ["path" in input ? input.path : "", "task" in input ? input.task : "", ...Object.values(input)];
}

function segmentRows(segments: Segment[], index: number, message: Message | null, id: string): Row[] {
  let calls = 0;
  return segments.map((segment, position): Row => {
    const place = { key: `${index}.${position}`, index };
    if (segment.kind === "text") return { ...place, kind: "assistant", id, text: segment.text, message };
    if (segment.kind === "reasoning") return { ...place, kind: "reasoning", text: segment.text };
    const { call } = segment;
    return {
      ...place,
      kind: "tool",
      id: id && callId(id, calls++),
      tool: call.tool,
      summary: callSummary(call),
      call,
      result: null,
    };
  });
}

function takeCall(unanswered: ToolRow[], result: Message): ToolRow | undefined {
  if (result.hide || result.metadata?.segue?.result?.byUser) return undefined;
  const at = result.call_id
    ? unanswered.findIndex(({ call }) => call?.form === "native" && call.id === result.call_id)
    : 0;
  return at < 0 ? undefined : unanswered.splice(at, 1)[0];
}

/** A call's arguments in full. */
export function callText(call: ToolCall): string {
  if (call.form === "text") return [call.argument, call.body].filter(Boolean).join("\n");
  const values = typeof call.input === "object" && call.input !== null ? Object.values(call.input) : [];
  return values.every((value) => typeof value === "string") ? values.join("\n") : JSON.stringify(call.input, null, 2);
}
