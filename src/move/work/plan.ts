import type { Change, RawPath, Version } from "../../store/ledger.ts";

/** The folder in a staged parcel that holds what `checkWork` worked out, and the names in it. */
export const CHECKED = "checked";
export const PLAN = "plan.json";
export const SHADOW = "git";

export interface FileStep {
  path: RawPath;
  /** Exact bytes and modes. */
  from: Version;
  to: Version;
  /** Where in the checked folder the new file lies ready. */
  ready: RawPath;
}

export interface RefStep {
  ref: string;
  from: string | null;
  to: string;
}

export interface GitPlan {
  branch: string | null;
  commit: string | null;
  /** Where that branch was, and where a detached HEAD was. */
  tip: string | null;
  detachedAt: string | null;
  tracking: RefStep | null;
  settings: [key: string, value: string][];
  shallow: string[];
  index: Change[];
}

export interface Plan {
  isNew: boolean;
  files: FileStep[];
  /** Folders that must be there even if empty. */
  folders: RawPath[];
  git: GitPlan | null;
}
