import { newId } from "../protocol/id.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import type { Params } from "../protocol/requests.ts";
import type { Parts } from "./scope.ts";

const REMEMBERED_SENDS = 50;
const MOST_LEFT_OUT = 400;

/** Returns whether the change was based on the draft as it is. If not, its view merges the two and tries again. */
export function setDraft({ journal }: Parts, by: string, { base, text, id, revision }: Params<"draft/set">): boolean {
  refuseOver(limits.message, text.length, "The message");
  const { draft } = journal.state;
  if (base !== draft.revision) return false;
  journal.emit({ type: "draft/changed", draft: { ...draft, text, id, revision, by } });
  return true;
}

/** Marks the draft `id` as sent, so that no view that still shows it brings it back. */
export function markSent({ journal, autosave }: Parts, by: string, prompt: string, id: string | undefined): void {
  const { draft } = journal.state;
  const left = draft.text.trim();
  // The sender may have emptied the draft already, or begun the next one; another view may have added to it.
  const isWhollySent =
    left !== "" && (id === undefined ? left === prompt.trim() : id === draft.id && prompt.includes(left));
  const sentId = isWhollySent ? draft.id : id;
  if (sentId === undefined || draft.sent.includes(sentId)) return;
  const sent = [...draft.sent.slice(1 - REMEMBERED_SENDS), sentId];
  const emptied = isWhollySent ? { text: "", id: newId(), revision: newId(), by } : {};
  journal.emit({ type: "draft/changed", draft: { ...draft, ...emptied, sent } });
  // A host that is killed now must not leave the prompt both in the log and in the draft.
  autosave.flush();
}

/** Has the next prompt not attach these files, or attach them after all. */
export function leaveOut({ journal }: Parts, paths: string[], out: boolean): void {
  const { draft } = journal.state;
  const others = draft.leftOut?.filter((path) => !paths.includes(path)) ?? [];
  const leftOut = [...others, ...(out ? paths : [])].slice(-MOST_LEFT_OUT);
  journal.emit({ type: "draft/changed", draft: { ...draft, leftOut: leftOut.length > 0 ? leftOut : undefined } });
}
