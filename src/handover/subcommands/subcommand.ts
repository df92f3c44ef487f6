import type { Command } from "commander";
import type { Site } from "../../client/site.ts";

export interface SubcommandContext {
  site: Site;
  print(rows: string[][]): void;
  /** The specs of the three programs. */
  programs(): Promise<Command[]>;
}

export type Subcommand = (command: Command, context: SubcommandContext) => Command;
