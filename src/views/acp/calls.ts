import { isAbsolute, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ToolCall as ShownCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { fenced } from "../../protocol/fence.ts";
import type { SubagentFacts, ToolCall } from "../../protocol/message.ts";
import type { ToolResultRow } from "../../protocol/results.ts";
import type { Approval, ConversationState, SubagentProgress } from "../../protocol/state.ts";
import { subagentWords } from "../../protocol/subagents.ts";
import type { ToolRow } from "../../protocol/transcript.ts";
import { exact, visible } from "../../protocol/visible.ts";
import { diffContent, textContent } from "./diff.ts";
import { asMarkdown, fileLink, type Thread } from "./thread.ts";

export type CallFields = Omit<ShownCall, "toolCallId">;

/** Any other tool is known by what it shows: a diff is an edit, and a command is run. */
const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["save", "edit"],
  ["append", "edit"],
  ["patch", "edit"],
  ["shell", "execute"],
  ["ipython", "execute"],
  ["tmux", "execute"],
  ["browser", "fetch"],
  ["network", "fetch"],
  ["todo", "think"],
]);

/** The calls in a thread. Each is announced once, and after that only what changes in it is sent. */
export class Calls {
  readonly #thread: Thread;
  /** What the editor has of each call that has not ended. */
  readonly #open = new Map<string, CallFields>();
  readonly #ended = new Set<string>();

  constructor(thread: Thread) {
    this.#thread = thread;
  }

  isOpen(id: string): boolean {
    return this.#open.has(id);
  }

  show(toolCallId: string, fields: CallFields): void {
    const isOver = fields.status === "completed" || fields.status === "failed";
    if (this.#ended.has(toolCallId) || (this.#thread.muted && !isOver)) return;
    const had = this.#open.get(toolCallId);
    const changes = Object.entries(fields).filter(
      ([key, value]) => value !== undefined && !isDeepStrictEqual(value, had?.[key as keyof CallFields]),
    );
    const changed = Object.fromEntries(changes);
    if (!had) this.#thread.send({ sessionUpdate: "tool_call", toolCallId, kind: "other", title: "", ...changed });
    else if (changes.length > 0) this.#thread.send({ sessionUpdate: "tool_call_update", toolCallId, ...changed });
    if (isOver) {
      this.#open.delete(toolCallId);
      this.#ended.add(toolCallId);
    } else this.#open.set(toolCallId, { ...(had ?? fields), ...changed });
  }

  showRow({ id, tool, summary, call, result }: ToolRow, workspace: string): void {
    const callId = call ? id : (result?.call ?? id);
    if (this.#ended.has(callId) || (!result && this.isOpen(callId))) return;
    const heading = headingOf(tool, summary, call, workspace);
    this.show(callId, result ? { ...heading, ...resultOf(result, workspace) } : { ...heading, status: "pending" });
  }

  /** Shows the output so far. Once no turn runs, a call that has no result will get none. */
  showRunning({ running, turn, settings }: ConversationState, asked: ReadonlySet<string>): void {
    for (const { id, call, summary, output, subagent } of running) {
      const parts = [...subagentContent(subagent), ...outputContent(output)];
      const content = parts.length > 0 ? parts : undefined;
      this.show(id, { ...headingOf(call.tool, summary, call, settings.workspace), status: "in_progress", content });
    }
    if (turn) return;
    for (const [id, { title }] of this.#open) if (!asked.has(id)) this.show(id, { title, status: "failed" });
  }
}

/** A call that waits, with exactly what it will run or change. */
export function approvalFields(approval: Approval, workspace: string): CallFields {
  const { call, summary, preview, question, subagent } = approval;
  const heading = headingOf(call.tool, summary, call, workspace);
  const before = [subagent && `Subagent ${subagent}:`, question].flatMap((words) => (words ? exact(words) : []));
  const title = [...before, heading.title].join(" ");
  const pending = { ...heading, title, status: "pending" } as const;
  if (preview.kind === "diff" && preview.change)
    return { ...pending, kind: "edit", ...diffContent(preview.text, resolve(workspace, preview.change.path)) };
  const content = [textContent(fenced(preview.kind === "diff" ? "diff" : "", exact(preview.text)))];
  return { ...pending, content, kind: heading.kind ?? (preview.kind === "command" ? "execute" : undefined) };
}

function headingOf(tool: string, summary: string, call: ToolCall | null, workspace: string): CallFields {
  const kind = KINDS.get(tool);
  // The summary names the file as the host found it, which the call's own path does not after a `cd`.
  const [, path, line] =
    ((kind === "read" || kind === "edit") && /^(.+?)(?::(\d+)-\d*| \+\d+ -\d+)?$/.exec(summary)) || [];
  return {
    // Editors draw the title of a command as the command.
    title: exact(tool === "shell" && summary !== "" ? summary : `${tool} ${summary}`.trim()),
    name: tool,
    kind,
    locations: path ? [{ path: resolve(workspace, path), line: line ? Number(line) : undefined }] : undefined,
    rawInput: call ? (call.form === "native" ? call.input : { argument: call.argument, body: call.body }) : undefined,
  };
}

function resultOf(result: ToolResultRow, workspace: string): Partial<CallFields> {
  const { status, diff, change, output, files, subagent } = result;
  const ending = { status: status === "ok" ? "completed" : "failed" } as const;
  if (diff && change) return { ...ending, kind: "edit", ...diffContent(diff, resolve(workspace, change.path)) };
  const links = files.filter(isAbsolute).map((file): ToolCallContent => ({ type: "content", content: fileLink(file) }));
  return { ...ending, content: [...subagentContent(subagent), ...outputContent(output()), ...links] };
}

function outputContent(output: string): ToolCallContent[] {
  return output.trim() === "" ? [] : [textContent(fenced("", visible(output).trimEnd()))];
}

/** The subagent's name is what opens its own conversation. */
function subagentContent(subagent?: SubagentFacts & Partial<SubagentProgress>): ToolCallContent[] {
  return subagent ? [textContent(asMarkdown([subagent.id, ...subagentWords(subagent)].join(" · ")))] : [];
}
