import type { Link, LinkUpdate } from "../../protocol/link.ts";
import { type Closing, messageCount } from "../../protocol/state.ts";
import type { ViewKind } from "../../protocol/views.ts";
import type { Feed } from "./feed.ts";

const LONG_TURN_MS = 10_000;

const JOINERS: Partial<Record<ViewKind, string>> = {
  cli: "A CLI",
  tui: "A TUI",
  web: "A browser",
  script: "A script",
  editor: "An editor",
};

export const CLOSINGS: Partial<Record<Closing["reason"], string>> = {
  exit: "was ended from another view",
  stop: "was stopped",
  deleted: "was deleted",
  released: "was handed to gptme-server",
};

/** Turns a link's updates into lines for the feed, and rings when the user is wanted. */
export function newsReader(link: Link, feed: Feed, ring: () => void): (update: LinkUpdate) => void {
  const known = new Set(link.state.views.map(({ id }) => id));
  let turnBegan = link.state.turn?.startedAt ?? 0;
  let lost = false;
  let machine = link.machine?.name;
  return (update) => {
    switch (update.type) {
      case "link/snapshot":
      case "notice/added":
        return feed.takeNotices();
      case "reply/started":
        return feed.dropErrorsAfter(messageCount(link.state.history) - 1);
      case "history/replaced":
        feed.dropErrorsAfter(messageCount(link.state.history));
        return feed.settle();
      case "views/changed":
        for (const { id, kind } of update.views) {
          if (!known.has(id) && JOINERS[kind]) feed.say(`${JOINERS[kind]} joined this conversation.`);
          known.add(id);
        }
        return;
      case "approval/asked":
        if (link.state.approvals.length === 1) ring();
        return;
      case "turn/changed":
        turnBegan = update.turn.startedAt;
        return;
      case "turn/ended": {
        feed.settle();
        const last = link.state.history.messages.at(-1)?.metadata?.segue;
        const isMarked = last?.cut || last?.result?.status === "interrupted";
        if (update.ending.kind === "interrupted" && !isMarked) feed.say("Interrupted.");
        if (update.ending.kind !== "interrupted" && Date.now() - turnBegan >= LONG_TURN_MS) ring();
        return;
      }
      case "link/status": {
        const { status } = link;
        if (status.kind === "live" && machine !== link.machine?.name)
          feed.say(`You are on ${link.machine?.name ?? "this machine"} now.`);
        else if (status.kind === "live" && lost) feed.say("Reconnected.");
        if (status.kind === "live") machine = link.machine?.name;
        lost = status.kind === "reconnecting";
        if (status.kind !== "reconnecting") return;
        if (link.state.closed?.reason === "moved") return;
        if (status.planned) feed.say("The host is restarting…");
        else feed.say(`${machine ? `The connection to ${machine}` : "The host"} was lost. Reconnecting…`, "warning");
      }
    }
  };
}
