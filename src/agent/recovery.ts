import { CUT_MARKER, callsOf, writeReasoning } from "../protocol/calls/split.ts";
import type { Message, ToolCall } from "../protocol/message.ts";
import type { Reply } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";
import type { PromptQueue } from "./queue.ts";
import { resultMessage } from "./tool-call.ts";

/** Brings back what the last host left, and closes off what it was in the middle of. Nothing is run. */
export function recover(journal: Journal, queue: PromptQueue): void {
  const saved = journal.store.loadSaved();
  if (saved.draft) journal.emit({ type: "draft/changed", draft: { text: saved.draft, by: null } });
  const waiting = saved.queue.filter(({ id }) => !isInLog(journal.messages, id));
  if (waiting.length > 0) queue.show(waiting.map((prompt) => ({ ...prompt, held: true })));

  if (saved.reply?.text || saved.reply?.reasoning) journal.record(cutReply(saved.reply, journal));
  const open = unansweredCalls(journal);
  if (saved.running) {
    const { call, summary, output, byUser } = saved.running;
    const seen = output === "" ? "" : `\n\nIts output until then:\n${output}`;
    const content = `The host ended while this call ran, so its outcome is unknown. It was not run again.${seen}`;
    journal.record(resultMessage(call, { content, status: "unknown", summary, byUser }));
    if (!byUser) open.shift();
  }
  // An /undo of a result leaves the same log, and that call did run.
  const content = "The host ended before this call was run, or else the user removed its result.";
  for (const call of open) journal.record(resultMessage(call, { content, status: "interrupted" }));
}

export function isInLog(log: readonly Message[], promptId: string): boolean {
  return log.findLastIndex((message) => message.metadata?.segue?.id === promptId) >= 0;
}

function cutReply({ text, reasoning }: Reply, { state: { settings } }: Journal): Message {
  return {
    role: "assistant",
    content: writeReasoning(reasoning) + text + CUT_MARKER,
    metadata: { model: settings.model ?? undefined, segue: { format: settings.toolFormat, calls: [], cut: "crashed" } },
  };
}

/** Those of a last reply that Segue wrote. Results are written in the order of their calls. */
function unansweredCalls({ messages, state }: Journal): ToolCall[] {
  const at = messages.findLastIndex((message) => !message.metadata?.segue?.result);
  const reply = messages[at];
  if (reply?.role !== "assistant" || !reply.metadata?.segue) return [];
  return callsOf(reply, state.settings).slice(messages.length - at - 1);
}
