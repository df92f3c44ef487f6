import type { ConversationState } from "../../../protocol/state.ts";
import { subagentsOf } from "../../../protocol/subagents.ts";
import type { Dialogs } from "./dialog.ts";
import { picker } from "./picker.ts";

/** The subagent to open: the only one, or the only one at work, or else the one that the user picks. */
export async function chooseSubagent(state: ConversationState, dialogs: Dialogs): Promise<string | null> {
  const all = subagentsOf(state);
  const running = all.filter(({ runs }) => runs);
  const [only, another] = running.length > 0 ? running : all;
  if (!another) return only?.id ?? null;
  const entries = all.map(({ id, task }) => ({ value: id, label: id, summary: task }));
  return dialogs.open<string>((close) => picker("Open a subagent", entries, close));
}
