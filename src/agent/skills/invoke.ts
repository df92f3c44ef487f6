import { dirname } from "node:path";
import { fenced } from "../../protocol/fence.ts";
import { limits, refuseOver } from "../../protocol/limits.ts";
import { type Catalog, fullName, type Invocable, invocables } from "./entries.ts";

const PLACEHOLDER = /\$ARGUMENTS\b|\$([1-9])(?!\d)/g;
const WORD = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;

/**
 * For a prompt that begins with `/NAME`: the text of that skill or command, as a block to follow what was typed. The
 * text is never read as if typed, so a project's file can neither be a `!command` nor attach an `@file`.
 */
export function invokedBlock(catalog: Catalog, typed: string, shownPath: (path: string) => string): string {
  const [opening = "", name] = /^\s*\/(\S+)/.exec(typed) ?? [];
  const entry = invocables(catalog).find((each) => each.name === name || fullName(each) === name);
  if (!entry) return "";
  const text = `${introduction(entry)}\n\n${withArguments(entry.body, typed.slice(opening.length).trim())}`;
  return `\n\n${fenced(shownPath(entry.path).replace(/`/g, "'"), text, 4)}`;
}

function introduction({ kind, name, path }: Invocable): string {
  const where = kind === "skill" ? ` Paths in it start from ${dirname(path)}.` : "";
  return `The user has called the ${kind} ${name}, and asks you to follow this text.${where}`;
}

/** In one pass, so that an argument which looks like a placeholder stays as it is. A `$N` with no word stays too. */
function withArguments(body: string, all: string): string {
  const words: string[] = [];
  for (const [word, double, single] of all.matchAll(WORD)) if (words.push(double ?? single ?? word) === 9) break;
  let length = body.length + all.length;
  return body.replace(PLACEHOLDER, (placeholder, position) => {
    const value = position ? (words[position - 1] ?? placeholder) : all;
    length += value.length;
    refuseOver(limits.message, length, "The command's text with its arguments");
    return value;
  });
}
