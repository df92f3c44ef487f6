import type { Message } from "../protocol/message.ts";

/**
 * The stretch of the log that must stay or go as one with the message at `index`: a reply with the results of its
 * calls, or else that message alone. gptme sends a call or a result that has lost its other half, and providers refuse it.
 */
export function pairedRange(log: readonly Message[], index: number): { start: number; end: number } {
  let start = index;
  while (log[start]?.role === "system") start--;
  let end = start + 1;
  for (let at = end; log[at]?.role === "system"; at++) if (answersReply(log[at] as Message)) end = at + 1;
  return log[start]?.role === "assistant" && index < end ? { start, end } : { start: index, end: index + 1 };
}

/** Whether a reply of Segue's has calls that still wait or run. */
export function awaitsResults(log: readonly Message[], index: number): boolean {
  const { start, end } = pairedRange(log, index);
  return end === log.length && (log[start]?.metadata?.segue?.calls?.length ?? 0) > end - start - 1;
}

function answersReply({ call_id, metadata }: Message): boolean {
  return Boolean(call_id || metadata?.tool) && !metadata?.segue?.result?.byUser;
}
