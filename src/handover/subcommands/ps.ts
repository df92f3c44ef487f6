import type { ListedHost } from "../../client/hosts.ts";
import { abbreviateHome } from "../../config/places.ts";
import { indentedName, type Member, type Nested, nested } from "../../protocol/families.ts";
import type { Activity } from "../../protocol/state.ts";
import { onFlag } from "../flags.ts";
import type { Subcommand } from "./subcommand.ts";

const STATES: Record<Activity, string> = { idle: "idle", working: "working", approval: "needs approval" };

export const ps: Subcommand = (command, { site, hostsOn, print }) =>
  command
    .description("list live conversations, with their state, views and jobs")
    .addOption(onFlag())
    .action(async ({ on }: { on?: string }) => {
      const hosts = hostsOn(on);
      const live = (await hosts.list()).map((host) => ({
        ...host,
        id: host.conversation,
        parent: host.status?.parent,
      }));
      const rows = nested(live).map((host) => rowOf(host, (hosts.machine ?? site.places).home));
      print(
        rows.length > 0
          ? [["NAME", "STATE", "VIEWS", "PID", "WORKSPACE", "JOBS"], ...rows]
          : [["No conversation is live."]],
      );
    });

function rowOf(host: Nested<ListedHost & Member>, home: string): string[] {
  const { pid, status } = host;
  if (!status) return [indentedName(host), "not answering", "", `${pid}`];
  const views = status.views.map(({ kind, parked }) => (parked ? `${kind} (parked)` : kind)).join(", ");
  return [
    indentedName(host),
    STATES[status.activity],
    views || "none",
    `${pid}`,
    abbreviateHome(status.workspace, home),
    `${status.jobs ?? ""}`,
  ];
}
