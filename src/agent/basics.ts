import type { Site } from "../config/site.ts";
import type { Autosave } from "./autosave.ts";
import type { Journal } from "./journal.ts";
import type { LiveConfig } from "./live-config.ts";
import type { Lineage } from "./subagents/lineage.ts";

/** The parts of a conversation that the other parts are built on. */
export interface Basics {
  readonly site: Site;
  readonly journal: Journal;
  readonly config: LiveConfig;
  readonly autosave: Autosave;
  /** Set in a subagent. */
  readonly lineage?: Lineage;
}
