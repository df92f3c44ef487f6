import { requireRecent } from "../agent/stale.ts";
import { configOf } from "../store/list.ts";
import { type Command, confirm, say } from "./command.ts";
import { completeConversation, findConversation } from "./resume.ts";

const FORCE = /^(--force|-f)(\s|$)|\s(--force|-f)$/;

export const deleteCommand: Command = {
  name: "delete",
  aliases: ["rm"],
  usage: "[name|title] [--force]",
  summary: "Delete this conversation, or the named one",
  complete: completeConversation,
  async run({ conversation, host, view, seen }, argument) {
    const { site, state } = conversation;
    const forced = FORCE.test(argument);
    const named = argument.replace(FORCE, "").trim();
    const id = named === "" ? state.id : findConversation(conversation, named);
    const title = configOf(site.places, id).name ?? id;
    const subject = title === id ? id : `"${title}" (${id})`;
    // An answer to the question shows that the user is still there. --force shows nothing of the kind.
    if (forced) requireRecent("/delete", seen.at);
    else if (!(await confirm(view, `Delete ${subject} and its folder for good?`, "Yes, delete it")))
      return say("Not deleted. --force deletes without asking.");
    const { agreesToLoseWork } = await import("./worktree/delete.ts");
    if (!(await agreesToLoseWork(site, forced ? null : view, [id]))) return say("Not deleted.");
    if (id === state.id) {
      await host.close({ reason: "deleted", by: view.info.id });
      return { ...say(`Deleted ${id}.`), action: { type: "leave" } };
    }
    await (await import("../client/delete.ts")).deleteIdle(site, id);
    await conversation.changes.sweep(true);
    return say(`Deleted ${id}.`);
  },
};
