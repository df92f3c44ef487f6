import { carryOut, type Proposal, propose, type Wish } from "../../agent/changes/rewind.ts";
import { spansAfter } from "../../agent/changes/turns.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { requireLogSeen } from "../../agent/stale.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { LogSeen } from "../../protocol/seen.ts";
import { type CommandContext, type CommandView, confirm, say } from "../command.ts";

function shown({ lines, caveats }: Proposal): string[] {
  return [...lines.map((line) => `  ${line}`), ...caveats];
}

/** Shows what would change, asks unless `agreed`, and does it. `subject` finishes "This will …". */
export async function rewindAsking(
  { conversation, view, seen }: CommandContext,
  wish: Wish,
  subject: string,
  agreed: boolean,
  notes: string[] = [],
): Promise<Outcome> {
  const found = await propose(conversation, wish);
  const proposal = { ...found, caveats: [...found.caveats, ...notes] };
  if (proposal.lines.length === 0) return say(["There is nothing to take back.", ...proposal.caveats].join("\n"));
  const preview = [`This will ${subject}:`, ...shown(proposal)].join("\n");
  if (!agreed && !view.interactive) throw new Refusal("invalid", `${preview}\nNothing was done. Add --yes to do it.`);
  if (!agreed && !(await confirm(view, preview, "Yes, do it"))) return say("Nothing was changed.");
  const problems = await perform(conversation, proposal, seen.log);
  const report = [
    `Done: ${subject}.`,
    ...shown(proposal),
    ...problems,
    ...(wish.reverses ? [] : ["/rewind undo reverses this."]),
  ].join("\n");
  // A script is shown only what its own command returns.
  if (!view.interactive) return say(report);
  conversation.journal.notice(problems.length + proposal.plan.left.length > 0 ? "warning" : "info", report);
  return {};
}

/** Before an edit or a fork at a message: asks whether the files are to go back to that point too, if they have changed. */
export async function offerFiles(
  conversation: Conversation,
  view: CommandView,
  index: number,
  seen: LogSeen,
): Promise<void> {
  const { journal, turns, changes } = conversation;
  const spans = turns.busy || !changes.archive.git ? [] : spansAfter(conversation, index);
  const proposal = spans.length > 0 ? await propose(conversation, { spans }) : null;
  if (!proposal?.lines.length) return;
  requireLogSeen(journal, seen);
  const answer = await view.ask({
    kind: "choice",
    text: ["The agent has changed files since. Taking them back would:", ...shown(proposal)].join("\n"),
    choices: [
      { value: "no", key: "n", label: "Leave the files" },
      { value: "yes", key: "y", label: "Take them back too" },
    ],
  });
  if (answer === null) throw new Refusal("conflict", "Nothing was changed.");
  if (answer === "no") return;
  const problems = await perform(conversation, proposal, seen);
  journal.notice(
    problems.length > 0 ? "warning" : "info",
    ["The files were taken back. /rewind undo reverses that.", ...problems].join("\n"),
  );
}

function perform(conversation: Conversation, proposal: Proposal, seen: LogSeen): Promise<string[]> {
  return conversation.turns.exclusively("A rewind", () => {
    conversation.journal.catchUp();
    requireLogSeen(conversation.journal, seen);
    return carryOut(conversation, proposal);
  });
}
