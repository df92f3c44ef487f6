import type { Conversation } from "../agent/conversation.ts";
import { requireRecent } from "../agent/stale.ts";
import { counted } from "../protocol/amounts.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { conversationExists } from "../store/ids.ts";
import { configOf, subagentsOf } from "../store/list.ts";
import { type Asker, type Command, type CommandContext, confirm, say } from "./command.ts";
import { completeConversation, findConversation } from "./resume.ts";

const FLAGS = ["--force", "-f", "--subagents"];
const MOST_NAMED = 5;

export const deleteCommand: Command = {
  name: "delete",
  aliases: ["rm"],
  usage: "[name|title] [--force] [--subagents]",
  summary: "Delete this conversation, or the named one",
  complete: completeConversation,
  async run(context, argument) {
    const { conversation, view, seen } = context;
    const { named, forced, withSubagents } = parse(argument);
    const id = named === "" ? conversation.state.id : findConversation(conversation, named);
    // An answer to a question shows that the user is still there. --force shows nothing of the kind.
    if (forced) requireRecent("/delete", seen.at);
    const subagents = subagentsOf(conversation.site.places, id);
    const unasked = withSubagents ? [...subagents, id] : [id];
    const { agreesToLoseWork, worktreesNote } = await import("./worktree/delete.ts");
    const question = [
      `Delete ${subjectOf(conversation, id)} and its folder for good?`,
      ...worktreesNote(conversation.site, [...subagents, id]),
    ].join("\n");
    const doomed = forced ? unasked : await askWhich(view, question, id, subagents, withSubagents);
    if (doomed.length === 0) return say("Not deleted. --force deletes without asking.");
    if (!(await agreesToLoseWork(conversation.site, forced ? null : view, doomed))) return say("Not deleted.");

    await deleteAll(context, id, doomed);
    const outcome = report(id, subagents.length, doomed.length > 1);
    return doomed.includes(conversation.state.id) ? { ...outcome, action: { type: "leave" } } : outcome;
  },
};

/** Flags stand at either end, so a title may hold their words. */
function parse(argument: string): { named: string; forced: boolean; withSubagents: boolean } {
  const words = argument.split(/(?<=\s)(?=\S)/);
  const flags: string[] = [];
  const isFlag = (word = ""): boolean => FLAGS.includes(word.trim());
  while (isFlag(words[0])) flags.push(`${words.shift()}`.trim());
  while (isFlag(words.at(-1))) flags.push(`${words.pop()}`.trim());
  return {
    named: words.join("").trim(),
    forced: flags.some((flag) => flag !== "--subagents"),
    withSubagents: flags.includes("--subagents"),
  };
}

function subjectOf({ site }: Conversation, id: string): string {
  const title = configOf(site.places, id).name ?? id;
  return title === id ? id : `"${title}" (${id})`;
}

/** The conversations that the user agrees to delete, each before its parent. */
async function askWhich(
  view: Asker,
  question: string,
  id: string,
  subagents: string[],
  withSubagents: boolean,
): Promise<string[]> {
  if (subagents.length === 0) return (await confirm(view, question, "Yes, delete it")) ? [id] : [];
  const its = counted(subagents.length, "subagent");
  const more = subagents.length > MOST_NAMED ? ` and ${subagents.length - MOST_NAMED} more` : "";
  const choices = [
    { value: "no", key: "n", label: "No" },
    { value: "yes", key: "y", label: `Yes, with its ${its}` },
    ...(withSubagents ? [] : [{ value: "keep", key: "k", label: `Yes, but keep its ${its}` }]),
  ];
  const text = `${question}\nIt has ${its}: ${subagents.toReversed().slice(0, MOST_NAMED).join(", ")}${more}.`;
  const answer = await view.ask({ kind: "choice", text, choices });
  return answer === "yes" ? [...subagents, id] : answer === "keep" ? [id] : [];
}

/** All are checked before the first goes. This conversation goes last, since its host does the work. */
async function deleteAll({ conversation, host, view }: CommandContext, id: string, doomed: string[]): Promise<void> {
  const { site, state, turns, changes } = conversation;
  const others = doomed.filter((other) => other !== state.id && conversationExists(site.places, other));
  if (others.length > 0) {
    const { deleteOther, requireDeletable } = await import("../client/delete.ts");
    // Deleting this conversation ends what runs in it, and so what runs in its subagents.
    const evenIfBusy = id === state.id;
    await Promise.all(others.map((other) => requireDeletable(site, other, evenIfBusy)));
    if (evenIfBusy) {
      // A turn that went on would take a subagent's end for a result, and might start another.
      turns.interrupt();
      await new Promise<void>((resolve) => turns.betweenTurns(resolve));
    }
    for (const other of others) await deleteOther(site, other, evenIfBusy);
  }
  if (doomed.includes(state.id)) await host.close({ reason: "deleted", by: view.info.id });
  else await changes.sweep(true);
}

function report(id: string, subagents: number, went: boolean): Outcome {
  if (subagents === 0) return say(`Deleted ${id}.`);
  const its = counted(subagents, "subagent");
  return say(went ? `Deleted ${id} and its ${its}.` : `Deleted ${id}, and kept its ${its}.`);
}
