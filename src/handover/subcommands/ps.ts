import { hostStatus, recordedConversations } from "../../client/hosts.ts";
import { hostRecords } from "../../client/records.ts";
import { abbreviateHome, type Places } from "../../config/places.ts";
import type { Activity } from "../../protocol/state.ts";
import type { Subcommand } from "./subcommand.ts";

const STATES: Record<Activity, string> = { idle: "idle", working: "working", approval: "needs approval" };

export const ps: Subcommand = (command, { site: { places }, print }) =>
  command.description("list live conversations, with their state and views").action(async () => {
    const rows = (await Promise.all(recordedConversations(places).map((id) => rowsFor(places, id)))).flat();
    print(rows.length > 0 ? [["NAME", "STATE", "VIEWS", "PID", "WORKSPACE"], ...rows] : [["No conversation is live."]]);
  });

async function rowsFor(places: Places, id: string): Promise<string[][]> {
  try {
    const status = await hostStatus(places, id);
    if (!status) return [];
    const views = status.views.map(({ kind, parked }) => (parked ? `${kind} (parked)` : kind)).join(", ");
    return [
      [id, STATES[status.activity], views || "none", `${status.pid}`, abbreviateHome(status.workspace, places.home)],
    ];
  } catch {
    const pid = hostRecords(places).find(({ conversation }) => conversation === id)?.pid;
    return [[id, "not answering", "", `${pid}`]];
  }
}
