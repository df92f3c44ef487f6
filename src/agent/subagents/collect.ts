import type { Places } from "../../config/places.ts";
import type { SubagentFacts } from "../../protocol/message.ts";
import { conversationExists, folderOf } from "../../store/ids.ts";
import { orElse } from "../../store/list.ts";
import { readLog } from "../../store/read.ts";
import type { ToolResult } from "../../tools/tool.ts";
import { hasAnswered, resultOf } from "./outcome.ts";

/** The result of a call whose host was lost, from the subagent's log. The subagent stopped when that host's link broke. */
export function collect(places: Places, call: string, subagent: SubagentFacts): ToolResult {
  const log = orElse([], () => readLog(folderOf(places, subagent.id)).messages);
  const task = log.findLastIndex(({ metadata }) => metadata?.segue?.id === call);
  const messages = task < 0 ? [] : log.slice(task + 1);
  const cause = `${task < 0 ? "never got its task" : "was stopped before it had finished"}, because this conversation's host ended.`;
  const result = resultOf(subagent, messages, hasAnswered(messages) ? null : { status: "interrupted", cause });
  return conversationExists(places, subagent.id) ? result : { ...result, subagent: undefined };
}
