import { ConversationStore } from "../store/conversation-store.ts";
import { type Command, confirm, say } from "./command.ts";
import { completeConversation, requireConversation } from "./resume.ts";

const FORCE = /(^|\s)(--force|-f)(?=\s|$)/;

export const deleteCommand: Command = {
  name: "delete",
  aliases: ["rm"],
  usage: "[name] [--force]",
  summary: "Delete this conversation, or the named one",
  complete: completeConversation,
  async run({ conversation, host, view }, argument) {
    const id = argument.replace(FORCE, "").trim() || conversation.state.id;
    requireConversation(conversation, id);
    const agreed =
      FORCE.test(argument) || (await confirm(view, `Delete ${id} and its folder for good?`, "Yes, delete it"));
    if (!agreed) return say("Not deleted. --force deletes without asking.");
    if (id === conversation.state.id) {
      await host.close({ reason: "deleted", by: view.info.id });
      return { ...say(`Deleted ${id}.`), action: { type: "leave" } };
    }
    // Opening takes its lock, so one that is live is refused.
    const other = new ConversationStore(conversation.equipment.surroundings.places, id, () => {});
    try {
      other.remove();
    } finally {
      other.close();
    }
    return say(`Deleted ${id}.`);
  },
};
