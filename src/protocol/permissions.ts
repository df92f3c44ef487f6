export const APPROVAL_MODES = ["ask", "sandbox", "plan", "auto"] as const;
export type ApprovalMode = (typeof APPROVAL_MODES)[number];

/** The modes in which commands run in the sandbox. */
export type ConfinedMode = Extract<ApprovalMode, "sandbox" | "plan">;

export function isConfined(mode: string | undefined): mode is ConfinedMode {
  return mode === "sandbox" || mode === "plan";
}

export const MODE_TEXTS: Record<ApprovalMode, { label: string; meaning: string }> = {
  ask: { label: "asks first", meaning: "A call waits for you unless it only reads the workspace, or is granted." },
  sandbox: {
    label: "sandbox",
    meaning: "Commands and edits run unasked, and can change only the workspace. A new host on the network asks.",
  },
  plan: { label: "plan", meaning: "Commands run unasked and can change nothing. The turn ends in a plan." },
  auto: { label: "auto-approve", meaning: "Every call runs without asking, and with all your rights." },
};

/**
 * Leave to run a tool without asking, or only its commands that begin with `prefix`. Two names are no tool's: `edits`
 * covers every edit in the workspace, and `network` the host in `prefix`.
 */
export interface Grant {
  tool: string;
  prefix?: string;
}

export const ALL_EDITS: Grant = { tool: "edits" };
export const NETWORK = "network";

export function describeGrant({ tool, prefix }: Grant): string {
  if (tool === ALL_EDITS.tool) return "all edits in the workspace";
  return prefix === undefined ? tool : `${tool} ${prefix}`;
}

/** What follows "always allow". */
export function grantSubject(grant: Grant): string {
  return grant.prefix ?? describeGrant(grant);
}

export interface Permissions {
  mode: ApprovalMode;
  /** This conversation's. Those of the project and the config are read from disk. */
  grants: Grant[];
  /** What one turn may cost, in US dollars, if a flag has set that. */
  maxCost?: number;
}
