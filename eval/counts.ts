import { callsOf } from "../src/protocol/calls/split.ts";
import type { Message, ToolCall, ToolFormat } from "../src/protocol/message.ts";
import { spentIn } from "../src/protocol/spent.ts";
import { BUILTIN_TOOLS } from "../src/tools/builtin.ts";
import { parseInput } from "../src/tools/input.ts";

export interface Counts {
  steps: number;
  /** With those read from the provider's cache, and those of subagents. */
  tokensIn: number;
  tokensOut: number;
  /** Steps whose tokens the provider did not report. */
  uncounted: number;
  /** The malformed and the failed ones among them. */
  calls: number;
  /** Calls that could not be read, that name no tool, or whose input does not fit the tool's schema. */
  malformed: number;
  /** Well-formed calls that did not succeed. */
  failed: number;
}

export function countsIn(log: readonly Message[], toolFormat: ToolFormat): Counts {
  const replies = log.filter(({ role }) => role === "assistant");
  const { input, output } = spentIn(log);
  const calls = replies.flatMap((reply) => callsOf(reply, { toolFormat, tools: [] }));
  const unfit = calls.filter((call) => !fitsItsTool(call)).length;
  const unread = log.filter(isCorrection).length;
  const unsuccessful = log.filter(({ metadata }) => (metadata?.segue?.result?.status ?? "ok") !== "ok").length;
  return {
    steps: replies.length,
    tokensIn: input,
    tokensOut: output,
    uncounted: replies.filter(({ metadata }) => !metadata?.usage).length,
    calls: calls.length + unread,
    malformed: unfit + unread,
    failed: unsuccessful - unfit,
  };
}

/** A call that could not be read has no result. The model is told why in a plain system message. */
function isCorrection({ role, hide, metadata, content }: Message): boolean {
  return role === "system" && !hide && !metadata?.tool && /was not run|none of its calls was run/.test(content);
}

function fitsItsTool(call: ToolCall): boolean {
  const tool = BUILTIN_TOOLS.find(({ name }) => name === call.tool);
  if (!tool) return false;
  try {
    parseInput(tool.name, tool.input, call.form === "native" ? call.input : tool.fromText(call.argument, call.body));
    return true;
  } catch {
    return false;
  }
}
