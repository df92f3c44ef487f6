import { requireLogSeen } from "../agent/stale.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import { PLAN_ANSWERS, PLAN_QUESTIONS } from "../protocol/plan.ts";
import { Refusal } from "../protocol/refusal.ts";
import { chooseMode } from "./approvals.ts";
import { type Command, type CommandContext, say, words, wrongUsage } from "./command.ts";
import { edit } from "./edit.ts";

const MODES = ["sandbox", "ask", "auto"] as const;

export const plan: Command = {
  name: "plan",
  usage: `[accept [${MODES.join("|")}]|edit|back [text]]`,
  summary: "Accept the plan that a turn in plan mode ended in, edit it, or send it back",
  needsIdle: true,
  actsOn: "log",
  complete: (_conversation, _typed, [first, second]) =>
    words(first ? (first === "accept" && !second ? MODES : []) : ["accept", "edit", "back"]),
  async run(context, argument) {
    const { conversation, view, seen, input } = context;
    const { journal } = conversation;
    const at = journal.messages.findLastIndex(({ hide }) => !hide);
    const proposal = journal.messages[at]?.metadata?.segue?.plan;
    if (!proposal) throw new Refusal("missing", 'No plan waits. "/approvals plan" has the next turn end in one.');

    const ask = async (question: Parameters<typeof view.ask>[0]): Promise<string | null> => {
      if (!view.interactive) throw wrongUsage(plan);
      const answered = new AbortController();
      const stop = journal.subscribe(({ type }) => type === "turn/changed" && answered.abort());
      const answer = await view.ask(question, answered.signal).finally(stop);
      if (answer !== null) requireLogSeen(journal, seen.log);
      return answer;
    };
    const chosen = argument || (await ask({ kind: "choice", text: PLAN_QUESTIONS.answer, choices: PLAN_ANSWERS }));
    const [, verb = "", rest = ""] = /^(\w+)\s*(.*)$/s.exec(chosen ?? "") ?? [];
    switch (verb.toLowerCase()) {
      case "":
        return chosen === null ? {} : Promise.reject(wrongUsage(plan));
      case "edit": {
        const { action } = await edit.run(context, `${at}`);
        return action?.type === "edit"
          ? { action: { ...action, subject: { ...action.subject, title: "Edit the plan" } } }
          : {};
      }
      case "back": {
        const wish = rest || (await ask({ kind: "text", text: PLAN_QUESTIONS.wish }));
        if (!wish?.trim()) return say("The plan still waits.");
        await input.send(`Change the plan: ${wish}`, input.turn.scripted ? "plan" : undefined);
        return {};
      }
      case "accept": {
        const mode = MODES.find((known) => known === (rest.toLowerCase() || "sandbox"));
        if (!mode) throw wrongUsage(plan);
        // The time of an answer to a question is now.
        return accept(
          argument ? context : { ...context, seen: { ...seen, at: Date.now() } },
          mode,
          proposal === "edited",
        );
      }
      default:
        throw wrongUsage(plan);
    }
  },
};

async function accept(context: CommandContext, mode: ApprovalMode, wasEdited: boolean): Promise<Outcome> {
  const { conversation, input, seen } = context;
  // A script's mode is that of its own turn.
  if (!input.turn.scripted && !(await chooseMode(context, mode)))
    throw new Refusal("conflict", "The mode was chosen again meanwhile, so this answer did not count.");
  // A second click may have got here first.
  conversation.turns.requireIdle("Accepting a plan");
  requireLogSeen(conversation.journal, seen.log);
  const text = wasEdited ? "I have edited the plan above. Carry it out as it stands now." : "Carry out the plan.";
  await input.send(text, input.turn.scripted ? mode : undefined);
  return {};
}
