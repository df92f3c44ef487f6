import type { Message, ResultFacts, SegueMetadata, ToolCall } from "../../protocol/message.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Touch } from "../../tools/tool.ts";

/** A call, with its id. `byUser` marks the user's own `!command`. */
export interface NamedCall {
  id: string;
  call: ToolCall;
  byUser?: boolean;
}

export type CallResult = ResultFacts & {
  content: string;
  files?: string[];
  touched?: Touch[];
  /** The user declined the call, and with it the rest of the reply. */
  stopsReply?: boolean;
};

export const NOT_RUN: CallResult = {
  content: "The user interrupted the turn before this call was run.",
  status: "interrupted",
};

export const SKIPPED: CallResult = {
  content: "This call was not run, because the user declined an earlier call of the same reply.",
  status: "declined",
};

export const NOT_SAVED: CallResult = {
  content: "This call was not run, because the conversation could not be saved.",
  status: "interrupted",
};

export function failed(error: unknown): CallResult {
  return { content: `Error: ${messageOf(error)}`, status: "failed" };
}

/** Puts words for the model in front of a result. */
export function prefaced(preface: string, result: CallResult): CallResult {
  const shown = result.shown ?? [[0, result.content.length]];
  return {
    ...result,
    content: preface + result.content,
    shown: shown.map(([from, to]) => [from + preface.length, to + preface.length]),
  };
}

/** `learned` is what the model gets from the call beyond its output. */
export function resultMessage(
  { id, call, byUser }: NamedCall,
  { content, files, touched: _touched, stopsReply: _stopsReply, ...facts }: CallResult,
  { text = "", ...learned }: Pick<SegueMetadata, "saw" | "instructions"> & { text?: string } = {},
): Message {
  const result: ResultFacts = {
    ...facts,
    shown: facts.shown ?? [[0, content.length]],
    call: id,
    byUser: byUser || undefined,
  };
  return {
    role: "system",
    content: content + text,
    files: files?.length ? files : undefined,
    call_id: call.form === "native" ? call.id : undefined,
    metadata: { tool: call.tool, segue: { result, ...learned } },
  };
}
