import type { Conversation } from "../../agent/conversation.ts";
import { readServerRecord } from "../../client/server-record.ts";
import { settingLookup } from "../../config/lookup.ts";
import { proxyFor } from "../../config/proxy.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Views } from "../views.ts";
import { Notifier } from "./notifier.ts";
import { publish } from "./ntfy.ts";
import { REASONS, type Reason } from "./reasons.ts";

const NO_SERVER = "There is no link, since segue-server is not running.";

/** A notifier that posts to the user's `notify_url`. Of a row of failures, only the first is a warning. */
export function postingNotifier(conversation: Conversation, views: Views): Notifier {
  const { journal } = conversation;
  let isFailing = false;
  return new Notifier({
    journal,
    attached: () => views.attached,
    isLed: () => conversation.lineage?.isLed === true,
    async send(reason) {
      try {
        await sendNotification(conversation, reason);
        isFailing = false;
      } catch (error) {
        if (!isFailing && !journal.state.closed)
          journal.notice("warning", `A notification was not sent. ${messageOf(error)}`);
        isFailing = true;
      }
    },
  });
}

/** Posts the conversation's title, the reason and a link, unless `notify_url` has been taken out since. */
export async function sendNotification({ site, journal, config }: Conversation, reason: Reason): Promise<void> {
  const { user } = config.current;
  if (!user.segue.notifyUrl) return;
  const url = new URL(user.segue.notifyUrl);
  const { id, parent, settings } = journal.state;
  const server = readServerRecord(site.places);
  // A server on loopback is reached through a tunnel, which has the same address at the phone's end.
  const link = server ? `${server.remoteUrl ?? server.url}/chat/${encodeURIComponent(id)}` : undefined;
  const text = link ? REASONS[reason] : `${REASONS[reason]} ${NO_SERVER}`;
  // A project's `[env]` has no say in where this goes.
  const proxy = url.protocol === "https:" ? proxyFor(url, settingLookup(site.env, user.env)) : undefined;
  // A subagent's title is the start of its task, which may quote a command or a file.
  const title = (!parent && settings.title?.trim()) || id;
  await publish(url, { title, text, link }, { proxy });
}
