import type { Conversation } from "../agent/conversation.ts";
import { asWord } from "../agent/prompt/words.ts";
import type { Workspace } from "../agent/workspace.ts";
import { mentionAtEnd } from "../protocol/named-files.ts";
import { type Completion, type Completions, isCommand } from "../protocol/outcome.ts";
import type { FileSearch } from "./file-search.ts";
import { completePath } from "./paths.ts";
import { commands, findCommand } from "./registry.ts";

const MOST_ITEMS = 200;
const LONGEST_WORD = 4096;

const searches = new WeakMap<Workspace, FileSearch>();

/** Completes the last word of what is typed: a command, its argument, or else a path. */
export async function complete(conversation: Conversation, text: string): Promise<Completions> {
  const mention = isCommand(text) ? undefined : mentionAtEnd(text);
  if (mention !== undefined)
    return { from: text.length - mention.length, items: await mentionable(conversation, mention) };
  const typed = text.slice(-LONGEST_WORD).split(/\s/).at(-1) ?? "";
  const from = text.length - typed.length;
  const [first = "", ...earlier] = text.slice(0, Math.min(from, LONGEST_WORD)).trim().split(/\s+/);

  if (first === "" && /^\/[^/]*$/.test(typed)) {
    const named = commands.map(({ name, usage, summary }) => ({
      value: `/${name}`,
      label: `/${name} ${usage}`.trim(),
      summary,
    }));
    return { from, items: named.filter(({ value }) => value.startsWith(typed)) };
  }
  if (isCommand(first)) {
    const candidates = (await findCommand(first.slice(1))?.complete?.(conversation, typed, earlier)) ?? [];
    return { from, items: matching(candidates, typed) };
  }
  const mark = typed.startsWith("!") ? 1 : 0;
  return { from: from + mark, items: completePath(conversation, typed.slice(mark)).slice(0, MOST_ITEMS) };
}

/** The paths that begin with what follows an `@`, and then the workspace's files that hold its letters. */
async function mentionable(conversation: Conversation, written: string): Promise<Completion[]> {
  const typed = written.replace(/^"/, "").replace(/\\(.)/g, "$1");
  const beginning = completePath(conversation, typed).map(({ value }) => value);
  const isSearch = !/^(\.{0,2}\/|~|$)/.test(typed) && !(typed.endsWith("/") && beginning.length > 0);
  const found = isSearch ? await (await searchOf(conversation)).find(typed) : [];
  return [...new Set([...beginning, ...found])]
    .slice(0, MOST_ITEMS)
    .map((path) => ({ value: asWord(path), label: path }));
}

async function searchOf({ workspace, config }: Conversation): Promise<FileSearch> {
  const { FileSearch } = await import("./file-search.ts");
  const search = searches.get(workspace) ?? new FileSearch(workspace.path, config.current.project.root);
  searches.set(workspace, search);
  return search;
}

/** Those that begin with the word; failing that, those that hold it, so that `sonnet` finds a model. */
function matching(candidates: Completion[], typed: string): Completion[] {
  const beginning = candidates.filter(({ value }) => value.startsWith(typed));
  const holding = (): Completion[] =>
    candidates.filter(({ value }) => value.toLowerCase().includes(typed.toLowerCase()));
  return (beginning.length > 0 ? beginning : holding()).slice(0, MOST_ITEMS);
}
