import { type Catalog, fullName, invocables } from "../agent/skills/entries.ts";
import { shortened } from "../tools/text.ts";
import type { Command } from "./command.ts";

const LONGEST_SUMMARY = 100;

export function summaryOf({ description }: { description: string }): string {
  return shortened(description, LONGEST_SUMMARY);
}

/** The user's and the project's skills and commands. One whose name is taken goes by its full name alone. */
export function ownCommands(catalog: Catalog, builtIn: readonly Command[]): Command[] {
  const taken = new Set(builtIn.flatMap(({ name, aliases = [] }) => [name, ...aliases]));
  return invocables(catalog).map((entry) => {
    const isFree = taken.size < taken.add(entry.name.toLowerCase()).size;
    const name = isFree ? entry.name : fullName(entry);
    return {
      name,
      aliases: [fullName(entry)],
      usage: entry.hint || "[text]",
      summary: summaryOf(entry),
      isPrompt: true,
      // The prompt keeps what was typed, and gets the file's text as it enters the log.
      async run({ input }, argument) {
        await input.send(`/${name} ${argument}`.trimEnd());
        return {};
      },
    };
  });
}
