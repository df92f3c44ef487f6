import type { Command } from "commander";
import type { Hosts } from "../../client/hosts.ts";
import type { Site } from "../../config/site.ts";

export interface SubcommandContext {
  site: Site;
  hosts: Hosts;
  print(rows: string[][]): void;
  /** The specs of the three programs. */
  programs(): Promise<Command[]>;
}

export type Subcommand = (command: Command, context: SubcommandContext) => Command;
