import { callsOf } from "../protocol/calls/split.ts";
import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { openingLength } from "./context/messages.ts";
import type { Journal } from "./journal.ts";
import { pairedRange } from "./pairs.ts";

/**
 * Where the log is cut to remove the last `count` messages that show, and the hidden ones among them. A result takes its
 * reply along.
 */
export function firstUndone(log: readonly Message[], count: number): number {
  let end = log.length;
  for (let at = end - 1, first = openingLength(log), left = count; at >= first && left > 0; at--) {
    if (log[at]?.hide) continue;
    end = at;
    left--;
  }
  return end === log.length ? end : pairedRange(log, end).start;
}

/** `truncated` drops what follows, but for the results of the message's own calls. */
export function replaceMessage(journal: Journal, index: number, message: Message, truncated = false): void {
  const log = journal.messages;
  const callsIn = (reply: Message | undefined): string =>
    reply?.role === "assistant"
      ? callsOf(reply, journal.state.settings)
          .map((call) => (call.form === "native" ? call.id : call.tool))
          .join(" ")
      : "";
  if (callsIn(message) !== callsIn(log[index])) {
    throw new Refusal(
      "invalid",
      "This edit adds or removes a tool call, so calls and results would no longer match. " +
        "Keep the calls where they are, or remove the reply with /undo.",
    );
  }
  const edited = log.with(index, message).slice(0, truncated ? pairedRange(log, index).end : undefined);
  journal.rewrite(edited, { cause: "edit", index, truncated });
}

/** The message with other content, and without the offsets that pointed into the old content. */
export function withContent(message: Message, content: string): Message {
  const own = message.metadata?.segue;
  if (!own || content === message.content) return { ...message, content };
  const segue = {
    ...own,
    mentioned: undefined,
    plan: own.plan && ("edited" as const),
    result: own.result && { ...own.result, shown: undefined },
  };
  return { ...message, content, metadata: { ...message.metadata, segue } };
}

/** A reply and the results of its calls go together. */
export function deleteMessage(journal: Journal, index: number): void {
  const { start, end } = pairedRange(journal.messages, index);
  journal.rewrite(journal.messages.toSpliced(start, end - start), { cause: "delete", index: start, truncated: false });
}

/** Makes room for another try of what began at `index`. */
export function dropFrom(journal: Journal, index: number): void {
  if (index >= journal.messages.length) return;
  const { start } = pairedRange(journal.messages, index);
  journal.rewrite(journal.messages.slice(0, start), { cause: "retry", index: start - 1, truncated: true });
}
