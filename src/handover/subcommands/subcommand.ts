import type { Command } from "commander";
import type { FollowingHosts } from "../../client/machines.ts";
import type { Site } from "../../config/site.ts";

export interface SubcommandContext {
  site: Site;
  /** The hosts of the machine that `--on` names, or of this one. */
  hostsOn(machine?: string): FollowingHosts;
  print(rows: string[][]): void;
  /** The specs of the three programs. */
  programs(): Promise<Command[]>;
}

export type Subcommand = (command: Command, context: SubcommandContext) => Command;
