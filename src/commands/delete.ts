import { existsSync } from "node:fs";
import { requireRecent } from "../agent/stale.ts";
import { hostRecordFile, type Places } from "../config/places.ts";
import { Refusal } from "../protocol/refusal.ts";
import { ConversationStore } from "../store/conversation-store.ts";
import { folderOf } from "../store/ids.ts";
import { lockHolder } from "../store/lock.ts";
import { type Command, confirm, say } from "./command.ts";
import { completeConversation, requireConversation } from "./resume.ts";

const FORCE = /(^|\s)(--force|-f)(?=\s|$)/;

export const deleteCommand: Command = {
  name: "delete",
  aliases: ["rm"],
  usage: "[name] [--force]",
  summary: "Delete this conversation, or the named one",
  complete: completeConversation,
  async run({ conversation, host, view, seen }, argument) {
    const id = argument.replace(FORCE, "").trim() || conversation.state.id;
    requireConversation(conversation, id);
    const { places } = conversation.site;
    if (id !== conversation.state.id) refuseIfLive(places, id);
    const agreed =
      FORCE.test(argument) || (await confirm(view, `Delete ${id} and its folder for good?`, "Yes, delete it"));
    if (!agreed) return say("Not deleted. --force deletes without asking.");
    if (id === conversation.state.id) {
      // An answer to the question shows that the user is still there. --force shows nothing of the kind.
      if (FORCE.test(argument)) requireRecent("/delete", seen.at);
      await host.close({ reason: "deleted", by: view.info.id });
      return { ...say(`Deleted ${id}.`), action: { type: "leave" } };
    }
    // Opening takes the lock, so a conversation that another program has open is refused.
    const other = new ConversationStore(places, id, () => {});
    try {
      other.remove();
    } finally {
      other.close();
    }
    return say(`Deleted ${id}.`);
  },
};

/** A host outlasts its last view, so there may be no window for the user to close. */
function refuseIfLive(places: Places, id: string): void {
  const pid = lockHolder(folderOf(places, id));
  if (pid === null || !existsSync(hostRecordFile(places, pid))) return;
  throw new Refusal("locked", `${id} is still live (PID ${pid}). Type /resume ${id}, and then /delete there.`);
}
