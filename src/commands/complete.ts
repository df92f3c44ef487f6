import type { Conversation } from "../agent/conversation.ts";
import { mentionAtEnd } from "../protocol/named-files.ts";
import { type Completion, type Completions, isCommand } from "../protocol/outcome.ts";
import type { Command } from "./command.ts";
import { completeMention, completePath } from "./paths.ts";
import { allCommands, findCommand } from "./registry.ts";

const MOST_ITEMS = 200;
const LONGEST_WORD = 4096;

/** Completes the last word of what is typed: a command, its argument, or else a path. */
export async function complete(conversation: Conversation, text: string): Promise<Completions> {
  const where = { workspace: conversation.state.settings.workspace, home: conversation.site.places.home };
  if (!isCommand(text) && mentionAtEnd(text) !== undefined) return completeMention(where, text);
  const typed = text.slice(-LONGEST_WORD).split(/\s/).at(-1) ?? "";
  const from = text.length - typed.length;
  const [first = "", ...earlier] = text.slice(0, Math.min(from, LONGEST_WORD)).trim().split(/\s+/);

  if (first === "" && /^\/[^/]*$/.test(typed)) return completeName(await allCommands(conversation), typed, from);
  if (isCommand(first)) {
    const command = findCommand(first.slice(1)) ?? findCommand(first.slice(1), await allCommands(conversation));
    if (command?.isPrompt && mentionAtEnd(text) !== undefined) return completeMention(where, text);
    const candidates = (await command?.complete?.(conversation, typed, earlier)) ?? [];
    return { from, items: matching(candidates, typed) };
  }
  const path = typed.replace(/^!/, "");
  return { from: text.length - path.length, items: completePath(conversation, path).slice(0, MOST_ITEMS) };
}

export function completeName(commands: Command[], typed: string, from = 0): Completions {
  const named = commands.map(({ name, usage, summary }) => ({
    value: `/${name}`,
    label: `/${name} ${usage}`.trim(),
    summary,
  }));
  return { from, items: named.filter(({ value }) => value.startsWith(typed)).slice(0, MOST_ITEMS) };
}

/** Those that begin with the word; failing that, those that hold it, so that `sonnet` finds a model. */
function matching(candidates: Completion[], typed: string): Completion[] {
  const beginning = candidates.filter(({ value }) => value.startsWith(typed));
  const holding = (): Completion[] =>
    candidates.filter(({ value, keywords = "" }) => `${value} ${keywords}`.toLowerCase().includes(typed.toLowerCase()));
  return (beginning.length > 0 ? beginning : holding()).slice(0, MOST_ITEMS);
}
