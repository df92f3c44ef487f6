import { requireLogSeen, requireRecent } from "../agent/stale.ts";
import { commandName, type Outcome } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Command, type CommandContext, wrongUsage } from "./command.ts";
import { allCommands, findCommand } from "./registry.ts";

const MOST_SUGGESTED = 5;

export async function runCommand(context: Omit<CommandContext, "commands">, text: string): Promise<Outcome> {
  const line = text.trim();
  const name = commandName(line);
  const argument = line.slice(name.length + 1).trim();
  const commands = (): Promise<Command[]> => allCommands(context.conversation);
  const command = findCommand(name) ?? findCommand(name, await commands());
  if (!command) {
    const near = (await commands())
      .filter((known) => known.name.startsWith(name.slice(0, 3)))
      .slice(0, MOST_SUGGESTED)
      .map((known) => `/${known.name}`);
    const hint = near.length > 0 ? ` Did you mean ${near.join(" or ")}?` : "";
    throw new Refusal("invalid", `Unknown command /${name}.${hint} /help lists them all.`);
  }
  if (argument !== "" && command.usage === "") throw wrongUsage(command);
  if (command.needsIdle) {
    context.conversation.turns.requireIdle(`/${command.name}`);
    context.conversation.journal.catchUp();
  }
  if (command.actsOn === "log") requireLogSeen(context.conversation.journal, context.seen.log);
  if (command.actsOn === "moment") requireRecent(line, context.seen.at);
  return command.run({ ...context, commands }, argument);
}
