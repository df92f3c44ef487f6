import { Command } from "commander";
import type { Site } from "../../client/site.ts";
import { completions } from "./completions.ts";
import { ls } from "./ls.ts";
import { ps } from "./ps.ts";
import { stop } from "./stop.ts";

export interface SubcommandContext {
  site: Site;
  print(rows: string[][]): void;
  /** The specs of the three programs. */
  programs(): Promise<Command[]>;
}

export type Subcommand = (command: Command, context: SubcommandContext) => Command;

const subcommands: Record<string, Subcommand> = { ls, ps, stop, completions };

/** `segue`'s subcommands. Only an exact first argument names one. */
export function subcommandSpecs(context: SubcommandContext): Command[] {
  return Object.entries(subcommands).map(([name, define]) =>
    define(new Command(name), context)
      .exitOverride()
      .showHelpAfterError(`See "segue ${name} --help". To send these words as a prompt, write: segue -- ${name} …`),
  );
}
