import type { PreparedCall } from "./tool.ts";

/** As much of a call as the policy judges. */
export type Clearance = Pick<PreparedCall, "harmless" | "confined" | "grant" | "isCoveredBy">;

type Grantable = Pick<PreparedCall, "grant" | "isCoveredBy">;

export const ALWAYS_ASKS: Grantable = { grant: null, isCoveredBy: () => false };

export function grantedByTool(name: string): Grantable {
  return {
    grant: { tool: name },
    isCoveredBy: (grants) => grants.some(({ tool, prefix }) => tool === name && prefix === undefined),
  };
}
