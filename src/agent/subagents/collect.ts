import type { SubagentFacts } from "../../protocol/message.ts";
import { conversationExists, folderOf } from "../../store/ids.ts";
import { orElse } from "../../store/list.ts";
import { readLog } from "../../store/read.ts";
import type { ToolResult } from "../../tools/tool.ts";
import type { Parts } from "../scope.ts";
import { hasAnswered, resultOf, withNote } from "./outcome.ts";
import { unmergedNote, worktreeOf } from "./worktree.ts";

/** The result of a call whose host was lost, from the subagent's log. The subagent stopped when that host's link broke. */
export function collect({ site: { places }, workspace }: Parts, call: string, subagent: SubagentFacts): ToolResult {
  const log = orElse([], () => readLog(folderOf(places, subagent.id)).messages);
  const task = log.findLastIndex(({ metadata }) => metadata?.segue?.id === call);
  const messages = task < 0 ? [] : log.slice(task + 1);
  const cause = `${task < 0 ? "never got its task" : "was stopped before it had finished"}, because this conversation's host ended.`;
  const result = resultOf(subagent, messages, hasAnswered(messages) ? null : { status: "interrupted", cause });
  if (!conversationExists(places, subagent.id)) return { ...result, subagent: undefined };
  const worktree = worktreeOf(places, subagent.id, workspace.path);
  return worktree ? withNote(result, `The merge may not have been made. ${unmergedNote(worktree)}`) : result;
}
