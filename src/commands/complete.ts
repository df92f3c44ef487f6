import type { Conversation } from "../agent/conversation.ts";
import { type Completion, type Completions, isCommand } from "../protocol/outcome.ts";
import { completePath, type Whereabouts } from "./paths.ts";
import { commands, findCommand } from "./registry.ts";

const MOST_ITEMS = 200;
const LONGEST_WORD = 4096;

/** Completes the last word of what is typed: a command, its argument, or else a path. */
export function complete(conversation: Conversation, text: string): Completions {
  const typed = lastWord(text);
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
    const candidates = findCommand(first.slice(1))?.complete?.(conversation, typed, earlier) ?? [];
    return { from, items: matching(candidates, typed) };
  }
  return completeLastPath(conversation, text);
}

/** This needs no conversation, so it also serves a prompt that will begin one. */
export function completeLastPath(where: Whereabouts, text: string): Completions {
  const typed = lastWord(text).replace(/^[@!]/, "");
  return { from: text.length - typed.length, items: completePath(where, typed).slice(0, MOST_ITEMS) };
}

function lastWord(text: string): string {
  return text.slice(-LONGEST_WORD).split(/\s/).at(-1) ?? "";
}

/** Those that begin with the word; failing that, those that hold it, so that `sonnet` finds a model. */
function matching(candidates: Completion[], typed: string): Completion[] {
  const beginning = candidates.filter(({ value }) => value.startsWith(typed));
  const holding = (): Completion[] =>
    candidates.filter(({ value, keywords = "" }) => `${value} ${keywords}`.toLowerCase().includes(typed.toLowerCase()));
  return (beginning.length > 0 ? beginning : holding()).slice(0, MOST_ITEMS);
}
