import type { ListedHost } from "../../client/hosts.ts";
import { abbreviateHome } from "../../config/places.ts";
import type { Activity } from "../../protocol/state.ts";
import type { Subcommand } from "./subcommand.ts";

const STATES: Record<Activity, string> = { idle: "idle", working: "working", approval: "needs approval" };

export const ps: Subcommand = (command, { site, hosts, print }) =>
  command.description("list live conversations, with their state, views and jobs").action(async () => {
    const rows = (await hosts.list()).map((host) => rowOf(host, site.places.home));
    print(
      rows.length > 0
        ? [["NAME", "STATE", "VIEWS", "PID", "WORKSPACE", "JOBS"], ...rows]
        : [["No conversation is live."]],
    );
  });

function rowOf({ conversation, pid, status }: ListedHost, home: string): string[] {
  if (!status) return [conversation, "not answering", "", `${pid}`];
  const views = status.views.map(({ kind, parked }) => (parked ? `${kind} (parked)` : kind)).join(", ");
  return [
    conversation,
    STATES[status.activity],
    views || "none",
    `${pid}`,
    abbreviateHome(status.workspace, home),
    `${status.jobs ?? ""}`,
  ];
}
