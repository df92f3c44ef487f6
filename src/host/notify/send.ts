import type { Conversation } from "../../agent/conversation.ts";
import { readServerRecord } from "../../client/server-record.ts";
import { settingLookup } from "../../config/lookup.ts";
import { proxyFor } from "../../config/proxy.ts";
import { recordedParent } from "../../store/parents.ts";
import { publish } from "./ntfy.ts";
import { REASONS, type Reason } from "./reasons.ts";

const NO_SERVER = "There is no link, since segue-server is not running.";

/** Posts the conversation's title, the reason and a link. A subagent is silent, since its parent speaks for it. */
export async function sendNotification({ site, journal, config }: Conversation, reason: Reason): Promise<void> {
  const { user } = config.current;
  if (!user.segue.notifyUrl || recordedParent(journal.store.folder)) return;
  const url = new URL(user.segue.notifyUrl);
  const { id, settings } = journal.state;
  const server = readServerRecord(site.places);
  // A server on loopback is reached through a tunnel, which has the same address at the phone's end.
  const link = server ? `${server.remoteUrl ?? server.url}/chat/${encodeURIComponent(id)}` : undefined;
  const text = link ? REASONS[reason] : `${REASONS[reason]} ${NO_SERVER}`;
  // A project's `[env]` has no say in where this goes.
  const proxy = url.protocol === "https:" ? proxyFor(url, settingLookup(site.env, user.env)) : undefined;
  await publish(url, { title: settings.title?.trim() || id, text, link }, { proxy });
}
