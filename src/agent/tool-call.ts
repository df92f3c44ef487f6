import { newId } from "../protocol/id.ts";
import type { Message, ResultFacts, ToolCall } from "../protocol/message.ts";
import { messageOf } from "../protocol/refusal.ts";
import type { PreparedCall, Tool } from "../tools/tool.ts";
import type { TurnScope } from "./turn.ts";

type CallResult = ResultFacts & { content: string; files?: string[] };

const NOT_RUN: CallResult = {
  content: "The user interrupted the turn before this call was run.",
  status: "interrupted",
};

export const NOT_SAVED: CallResult = {
  content: "This call was not run, because the conversation could not be saved.",
  status: "interrupted",
};

/** Takes one call through approval and running. Whatever happens, it leaves exactly one result in the log. */
export async function runCall(scope: TurnScope, call: ToolCall, tools: Tool[], byUser = false): Promise<void> {
  const { journal, checkpoint, signal } = scope;
  const id = newId();
  const failed = (error: unknown): CallResult => ({ content: `Error: ${messageOf(error)}`, status: "failed" });
  const cleared = signal.aborted ? NOT_RUN : await clear(scope, id, call, tools, byUser).catch(failed);
  if ("content" in cleared) {
    journal.record(resultMessage(call, { ...cleared, byUser: byUser || undefined }));
    return;
  }

  const { prepared, note } = cleared;
  const startedAt = Date.now();
  const running = { id, call, summary: prepared.summary, startedAt, output: "", byUser };
  try {
    // A call must be known to have begun before it can have any effect, or the next host would say that it never ran.
    checkpoint.write({ running });
  } catch (error) {
    journal.owe(resultMessage(call, { ...NOT_SAVED, byUser: byUser || undefined }));
    throw error;
  }
  journal.emit({ type: "tool/started", running });
  const output = (text: string): void => {
    if (journal.state.running?.id === id) journal.emit({ type: "tool/output", text });
  };
  const result = await prepared.run({ signal, output }).catch(failed);
  const ms = Date.now() - startedAt;
  const summary = result.summary ?? prepared.summary;
  journal.record(
    resultMessage(call, { ...result, content: note + result.content, summary, ms, byUser: byUser || undefined }),
  );
  journal.emit({ type: "tool/ended", id, ok: result.status === "ok", ms });
}

export function resultMessage(call: ToolCall, { content, files, ...result }: CallResult): Message {
  return {
    role: "system",
    content,
    files: files?.length ? files : undefined,
    call_id: call.form === "native" ? call.id : undefined,
    metadata: { tool: call.tool, segue: { result } },
  };
}

/** The call as it may run, or the result that it gets instead. */
async function clear(
  scope: TurnScope,
  id: string,
  call: ToolCall,
  tools: Tool[],
  byUser: boolean,
): Promise<{ prepared: PreparedCall; note: string } | CallResult> {
  const tool = tools.find(({ name }) => name === call.tool);
  if (!tool) {
    const offered = tools.map(({ name }) => name).join(", ") || "none";
    return { content: `Error: there is no tool named ${call.tool} here. The tools are: ${offered}.`, status: "failed" };
  }
  const prepared = await tool.prepare(call.form === "native" ? call.input : tool.fromText(call.argument, call.body));
  if (scope.signal.aborted) return NOT_RUN;
  if (byUser || mayRunUnasked(scope, prepared)) return { prepared, note: "" };

  const { summary, preview, grant, editable } = prepared;
  const answer = await scope.approvals.ask(
    { id, call, summary, preview, grant, editable: editable.text },
    scope.signal,
  );
  if (!answer) return { ...NOT_RUN, summary };
  if (answer.kind === "no") {
    return {
      content: answer.reason ? `Declined by user: ${answer.reason}` : "Declined by user",
      status: "declined",
      summary,
    };
  }
  if (answer.kind === "yes" && answer.further) scope.options.autoApprove = answer.further;
  if (answer.kind !== "edit" || answer.text === editable.text) return { prepared, note: "" };
  const edited = await tool.prepare(editable.input(answer.text));
  if (scope.signal.aborted) return NOT_RUN;
  return { prepared: edited, note: `The user edited this call before it ran, to:\n${answer.text}\n\n` };
}

function mayRunUnasked({ journal, options }: TurnScope, prepared: PreparedCall): boolean {
  const { mode, grants } = journal.state.permissions;
  if (mode === "auto" || options.autoApprove === true || prepared.harmless || prepared.isCoveredBy(grants)) return true;
  if (!options.autoApprove) return false;
  options.autoApprove--;
  return true;
}
