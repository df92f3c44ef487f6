import type { Conversation } from "../../agent/conversation.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Views } from "../views.ts";
import { Notifier } from "./notifier.ts";

/** A notifier that posts to the user's `notify_url`. Of a row of failures, only the first is a warning. */
export function phoneNotifier(conversation: Conversation, views: Views): Notifier {
  const { journal, config } = conversation;
  let isFailing = false;
  return new Notifier({
    journal,
    attached: () => views.attached,
    isOn: () => config.current.user.segue.notifyUrl !== undefined,
    async send(reason) {
      try {
        await (await import("./send.ts")).sendNotification(conversation, reason);
        isFailing = false;
      } catch (error) {
        if (!isFailing && !journal.state.closed)
          journal.notice("warning", `A notification was not sent. ${messageOf(error)}`);
        isFailing = true;
      }
    },
  });
}
