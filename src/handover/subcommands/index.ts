import { Command } from "commander";
import { completions } from "./completions.ts";
import { ls } from "./ls.ts";
import { ps } from "./ps.ts";
import { stop } from "./stop.ts";
import type { Subcommand, SubcommandContext } from "./subcommand.ts";

const subcommands: Record<string, Subcommand> = { ls, ps, stop, completions };

/** `segue`'s subcommands. Only an exact first argument names one. */
export function subcommandSpecs(context: SubcommandContext): Command[] {
  return Object.entries(subcommands).map(([name, define]) =>
    define(new Command(name), context)
      .exitOverride()
      .showHelpAfterError(`See "segue ${name} --help". To send these words as a prompt, write: segue -- ${name} …`),
  );
}
