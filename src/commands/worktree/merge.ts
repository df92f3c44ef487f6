import { some, summaryOf } from "../../agent/changes/report.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { requireLogSeen } from "../../agent/stale.ts";
import { abbreviateHome } from "../../config/places.ts";
import { branchOf } from "../../config/repository.ts";
import { type Worktree, worktreeAt } from "../../config/worktree.ts";
import { counted } from "../../protocol/amounts.ts";
import type { Outcome, Output } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { markConflicts, mergeWorktree, type Obstacle, previewMerge } from "../../worktrees/merge.ts";
import { type Command, type CommandContext, confirm, say, wrongUsage } from "../command.ts";

const MOST_LISTED = 30;

export async function runMerge(context: CommandContext, command: Command, argument: string): Promise<Outcome> {
  const { conversation, view, seen, input } = context;
  const { site, journal, turns, changes } = conversation;
  if (!["", "--yes", "-y"].includes(argument)) throw wrongUsage(command);
  const worktree = requireWorktree(conversation);
  const requireChanging = (): void => {
    if ((input.turn.mode ?? journal.state.permissions.mode) === "plan")
      throw new Refusal("invalid", "Plan mode changes nothing. Choose another with /approvals.");
  };
  const branch = branchOf(worktree.checkout);
  const target = abbreviateHome(worktree.checkout, site.places.home) + (branch ? ` (${branch})` : "");

  const preview = await turns.exclusively("/merge", () => previewMerge(site, worktree));
  if (preview.conflicts.length > 0)
    return offerToResolve(context, worktree, target, preview.conflicts, requireChanging);
  const caveats = listed(preview.leftOut, "is not merged");
  if (preview.changes.length === 0) return say([`${target} lacks nothing that can be merged.`, ...caveats].join("\n"));

  requireChanging();
  const diff: Output = { kind: "changes", changes: preview.changes };
  if (argument === "") {
    const text = [`Merge ${summaryOf(preview.changes)} into ${target}?`, ...caveats].join("\n");
    if (!view.interactive)
      return { output: [diff, { kind: "text", text: `${text}\nNothing was merged. Add --yes to merge.` }] };
    if (!(await confirm(view, text, "Yes, merge", preview.changes))) return say("Nothing was merged.");
  }
  const merged = await turns.exclusively("/merge", () => {
    requireLogSeen(journal, seen.log);
    requireChanging();
    return mergeWorktree(site, worktree, { shown: preview.signature });
  });
  const paths = merged.changes.map(({ path }) => path);
  if (paths.length > 0) changes.tell(`The user has merged your work on ${some(paths)} into their own checkout.`);
  const done = `Merged ${summaryOf(merged.changes)} into ${target}, as uncommitted changes.`;
  const text = [done, ...listed(merged.leftOut, "was not merged")].join("\n");
  // A script must not go on as if all had been merged.
  if (merged.leftOut.length > 0 && !view.interactive) throw new Refusal("conflict", text);
  return { output: [...(argument === "" ? [] : [diff]), { kind: "text", text }] };
}

function requireWorktree({ site, state }: Conversation): Worktree {
  const worktree = worktreeAt(site.places, state.settings.workspace);
  if (worktree) return worktree;
  throw new Refusal("invalid", "This conversation works in no worktree of Segue's. --worktree begins one that does.");
}

async function offerToResolve(
  { conversation: { site, journal, turns, models }, view, seen, input }: CommandContext,
  worktree: Worktree,
  target: string,
  conflicts: Obstacle[],
  requireChanging: () => void,
): Promise<Outcome> {
  const lines = [`Nothing was merged into ${target}.`, ...listed(conflicts, "conflicts")].join("\n");
  if (!view.interactive) {
    const cure = `To have the agent resolve this, open ${journal.state.id} without -n and type /merge.`;
    throw new Refusal("conflict", `${lines}\n${cure}`);
  }
  if (!(await confirm(view, `${lines}\nHave the agent resolve this in the worktree?`, "Yes, resolve it")))
    return say(lines);
  const handed = await turns.exclusively("/merge", () => {
    requireLogSeen(journal, seen.log);
    requireChanging();
    models.get();
    return markConflicts(site, worktree);
  });
  if (handed.length === 0) return say("The conflicts have gone meanwhile. Type /merge again.");
  await input.send(requestToResolve(worktree, handed));
  return say("When the agent is done, /merge shows the result.");
}

function requestToResolve({ root, checkout }: Worktree, conflicts: (Obstacle & { isMarked: boolean })[]): string {
  const lines = conflicts.map(({ path, why, isMarked }) =>
    isMarked ? `- ${path}: has conflict markers now` : `- ${path}: ${why}; compare it with the checkout's`,
  );
  return [
    `Your work conflicts with changes in my checkout, ${checkout}. Resolve these files of your worktree, ${root}:`,
    ...lines,
    "Keep what both sides meant, and leave no markers. Change nothing in my checkout: I will merge afterwards.",
  ].join("\n");
}

function listed(files: Obstacle[], verb: string): string[] {
  const more = files.length - MOST_LISTED;
  return [
    ...files.slice(0, MOST_LISTED).map(({ path, why }) => `${path} ${verb}: ${why}.`),
    ...(more > 0 ? [`The same holds for ${counted(more, "more file")}.`] : []),
  ];
}
