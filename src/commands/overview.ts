import { can } from "../protocol/views.ts";
import { type Command, table } from "./command.ts";

export const overview: Command = {
  name: "overview",
  usage: "",
  summary: "Show the live conversations, with those that need you first",
  async run({ conversation: { site, state }, view }) {
    // A terminal asks the hosts itself, and knows which endings its user has not seen.
    if (can(view.info, "terminal")) return { action: { type: "overview" } };
    const [{ LocalHosts }, { OVERVIEW_PATIENCE_MS, overviewOf, overviewRows }] = await Promise.all([
      import("../client/local/hosts.ts"),
      import("../protocol/overview.ts"),
    ]);
    const hosts = await new LocalHosts(site, { source: "terminal" }).list({ patienceMs: OVERVIEW_PATIENCE_MS });
    return table(overviewRows(overviewOf(hosts), state.id));
  },
};
