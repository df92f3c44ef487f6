import { branchedName, type Nested, nested } from "./families.ts";
import type { Mark } from "./marks.ts";
import type { HostStatus } from "./requests.ts";

/** In the order of the overview: what needs the user comes first. */
export const LIVE_STATES = {
  approval: "needs approval",
  failed: "failed",
  stopped: "stopped",
  finished: "finished",
  silent: "not answering",
  working: "working",
  idle: "idle",
} as const;

export interface LiveConversation {
  id: string;
  parent?: string;
  state: keyof typeof LIVE_STATES;
  /** `null` when the host does not answer. */
  status: HostStatus | null;
}

/** A host that takes longer is shown as not answering. */
export const OVERVIEW_PATIENCE_MS = 1500;

const ORDER = Object.keys(LIVE_STATES);

/** A family stands where its most pressing member would. */
export function overviewOf(
  hosts: { conversation: string; status: HostStatus | null }[],
  marks: ReadonlyMap<string, Mark> = new Map(),
): Nested<LiveConversation>[] {
  const live = hosts.map(({ conversation: id, status }): LiveConversation => {
    const state = !status ? "silent" : status.activity === "idle" ? (marks.get(id) ?? "idle") : status.activity;
    return { id, parent: status?.parent, state, status };
  });
  return nested(live.sort((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state) || (a.id < b.id ? -1 : 1)));
}

/** A table of the overview, with its heading. */
export function overviewRows(live: Nested<LiveConversation>[], here: string): string[][] {
  const rows = live.map((one) => [branchedName(one), LIVE_STATES[one.state], aboutLive(one, here)]);
  return [["NAME", "STATE", "ABOUT"], ...rows];
}

export function aboutLive({ id, status }: LiveConversation, here: string): string {
  const title = status?.title?.replace(/\s+/g, " ").slice(0, 60);
  return [id === here && "this one", status?.workspace.split("/").at(-1), title].filter(Boolean).join(" · ");
}
