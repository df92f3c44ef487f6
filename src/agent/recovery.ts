import { CUT_MARKER, callsOf, writeReasoning } from "../protocol/calls/split.ts";
import type { Message } from "../protocol/message.ts";
import { callId, idsOf } from "../protocol/message-ids.ts";
import { NO_DRAFT, type Reply, type RunningTool, type Settings } from "../protocol/state.ts";
import { type CallResult, type NamedCall, resultMessage } from "./calls/result.ts";
import { reportingErrors } from "./failure.ts";
import type { Journal } from "./journal.ts";
import type { Parts } from "./scope.ts";

/** Brings back what the last host left, and closes off what it was in the middle of. Nothing is run. */
export async function recover(parts: Parts): Promise<void> {
  const { journal, queue, autosave } = parts;
  const saved = journal.store.loadSaved();
  autosave.mode = saved.mode;
  // The first release saved no marks with a draft.
  const marks = saved.draftMarks ?? (saved.draft ? { id: "saved", revision: "saved" } : undefined);
  if (marks) journal.emit({ type: "draft/changed", draft: { ...NO_DRAFT, ...marks, text: saved.draft } });
  const waiting = saved.queue.filter(({ id }) => !isInLog(journal.messages, id));
  if (waiting.length > 0) queue.show(waiting.map((prompt) => ({ ...prompt, held: true })));

  const held = journal.store.held.load(
    () => journal.messages,
    (text) => journal.notice("warning", text),
  );
  for (const message of held) journal.owe(message);
  if (held.length === 0 && (saved.reply?.text || saved.reply?.reasoning)) journal.owe(cutReply(saved.reply, journal));
  const open = openCalls(journal);
  const begun = [...(saved.running ? [saved.running] : []), ...(saved.alongside ?? [])].filter(
    ({ id }) => !held.some(({ metadata }) => metadata?.segue?.result?.call === id),
  );
  // The user's own command is in no reply. The first release gave a running call no id that the log knows.
  const [stranger] = begun.filter(({ id }) => !open.some((call) => call.id === id));
  if (stranger) {
    journal.owe(resultMessage(stranger.byUser ? stranger : (open.shift() ?? stranger), outcomeUnknown(stranger)));
  }
  for (const call of open) {
    const running = begun.find(({ id }) => id === call.id);
    if (running?.subagent) {
      const { collect } = await import("./subagents/collect.ts");
      journal.owe(resultMessage(call, { ...collect(parts, call.id, running.subagent), summary: running.summary }));
    } else journal.owe(resultMessage(call, running ? outcomeUnknown(running) : NEVER_BEGUN));
  }
  // A disk that refuses these must not keep the user from reading.
  if (journal.unwritten.length > 0) reportingErrors(journal, () => journal.catchUp());
  journal.showUnwrittenReply();
}

// An /undo of a result leaves the same log, and that call did run.
const NEVER_BEGUN: CallResult = {
  content: "The host ended before this call was run, or else the user removed its result.",
  status: "interrupted",
};

function outcomeUnknown({ summary, output }: RunningTool): CallResult {
  const seen = output === "" ? "" : `\n\nIts output until then:\n${output}`;
  const content = `The host ended while this call ran, so its outcome is unknown. It was not run again.${seen}`;
  return { content, status: "unknown", summary };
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

/** The last page can tell that there are none, which spares parsing a long log. */
function openCalls(journal: Journal): NamedCall[] {
  const { history, settings } = journal.state;
  const after = (log: readonly Message[]): NamedCall[] => unansweredCalls([...log, ...journal.unwritten], settings);
  const holdsReply = history.messages.some(({ metadata }) => !metadata?.segue?.result);
  return holdsReply && after(history.messages).length === 0 ? [] : after(journal.messages);
}

/** Those of a last reply that Segue wrote. Results are written in the order of their calls. */
function unansweredCalls(messages: Message[], settings: Settings): NamedCall[] {
  const at = messages.findLastIndex((message) => !message.metadata?.segue?.result);
  const reply = messages[at];
  if (reply?.role !== "assistant" || !reply.metadata?.segue) return [];
  const [id = ""] = idsOf(messages, at, at + 1);
  return callsOf(reply, settings)
    .map((call, position) => ({ id: callId(id, position), call }))
    .slice(messages.length - at - 1);
}
