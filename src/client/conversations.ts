import type { Places } from "../config/places.ts";
import { Refusal } from "../protocol/refusal.ts";
import { folderOf } from "../store/ids.ts";
import { listConversations, orElse, readEnd } from "../store/list.ts";

export { listConversations };

/** Those at the very end of a log, as it is on disk; none if it cannot be read. */
export function lastReplies(places: Places, id: string): string[] {
  const messages = orElse([], () => readEnd(folderOf(places, id)).messages);
  return messages.flatMap(({ role, content }) => (role === "assistant" ? [content] : []));
}

/** The newest conversation in which something was said; of one workspace, if that is given. Never a subagent. */
export function newestConversation(places: Places, workspace?: string): string {
  const candidates = listConversations(places, {
    workspace,
    limit: 50,
    sound: true,
    subagents: false,
    listsBlank: () => true,
  });
  const newest = candidates.find(({ preview }) => preview !== null) ?? candidates[0];
  if (newest) return newest.id;
  const where = workspace ? ` in ${workspace}. "segue ls" lists those of other workspaces` : "";
  throw new Refusal("missing", `There is no conversation to resume${where}.`);
}
