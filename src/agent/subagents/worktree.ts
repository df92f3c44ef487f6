import { canonical, isInside } from "../../config/paths.ts";
import type { Places } from "../../config/places.ts";
import { type Worktree, worktreeAt } from "../../config/worktree.ts";
import { isConfined } from "../../protocol/permissions.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { modeOf } from "../../protocol/state.ts";
import { configOf } from "../../store/list.ts";
import type { Obstacle } from "../../worktrees/merge.ts";
import { some, summaryOf } from "../changes/report.ts";
import type { TurnScope } from "../scope.ts";

const MOST_NAMED = 30;

/** The subagent's worktree, if it has one that was made from the parent's checkout. */
export function worktreeOf(places: Places, id: string, parentsWorkspace: string): Worktree | null {
  const { workspace } = configOf(places, id);
  const worktree = workspace ? worktreeAt(places, workspace) : null;
  return worktree && isInside(worktree.checkout, canonical(parentsWorkspace)) ? worktree : null;
}

export function changesNothing({ journal, lineage }: TurnScope): boolean {
  return modeOf(journal.state) === "plan" || lineage?.rights?.readOnly === true;
}

export function unmergedNote({ root }: Worktree): string {
  return `Its work stays in the worktree ${root}, and is merged when it has answered a follow-up.`;
}

/** Brings the work into the parent's workspace, as a change of the parent's turn. `note` says how that went. */
export async function mergeBack(scope: TurnScope, worktree: Worktree): Promise<{ isMerged: boolean; note: string }> {
  const { site, journal, changes, authority, signal } = scope;
  if (signal.aborted || changesNothing(scope)) return { isMerged: false, note: unmergedNote(worktree) };
  const mode = modeOf(journal.state);
  const mayChangeAnything = mode === "auto" || (!isConfined(mode) && authority.allowance === Number.POSITIVE_INFINITY);
  const named = (files: Obstacle[]): string =>
    some(
      files.map(({ path, why }) => `${path} (${why})`),
      MOST_NAMED,
    );
  try {
    const { markConflicts, mergeWorktree } = await import("../../worktrees/merge.ts");
    const merge = await changes.around({}, () => mergeWorktree(site, worktree, { confined: !mayChangeAnything }));
    if (merge.conflicts.length > 0) {
      const marked = (await markConflicts(site, worktree)).filter(({ isMarked }) => isMarked).map(({ path }) => path);
      const markers =
        marked.length > 0 ? ` There are conflict markers for it to resolve in ${some(marked, MOST_NAMED)}.` : "";
      const note = `Nothing was merged, because of a conflict: ${named(merge.conflicts)}. ${unmergedNote(worktree)}${markers}`;
      return { isMerged: false, note };
    }
    const files = some(
      merge.changes.map(({ path }) => path),
      MOST_NAMED,
    );
    const merged = files
      ? `Its worktree is merged: ${summaryOf(merge.changes)} (${files}).`
      : "Its worktree had nothing to merge.";
    return { isMerged: true, note: merged + (merge.leftOut.length > 0 ? ` Left out: ${named(merge.leftOut)}.` : "") };
  } catch (error) {
    return { isMerged: false, note: `The merge failed: ${messageOf(error)} ${unmergedNote(worktree)}` };
  }
}
