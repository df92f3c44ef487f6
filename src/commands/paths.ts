import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { isDirectory } from "../agent/config.ts";
import type { Conversation } from "../agent/conversation.ts";
import { expandHome } from "../config/places.ts";
import { mentionAtEnd } from "../protocol/named-files.ts";
import type { Completion, Completions } from "../protocol/outcome.ts";
import { asWord } from "../protocol/words.ts";

const MOST_MENTIONS = 200;

/** A path as the user typed it in a command: from the workspace, with `~`, perhaps in quotes. */
export function typedPath({ state, site }: Conversation, text: string): string {
  const bare = text.replace(/^(["'])(.*)\1$/, "$2");
  return resolve(state.settings.workspace, expandHome(bare, site.places.home));
}

/** Folders end in a slash. Dot files are offered once a dot is typed. */
export function completePath({ state, site }: Conversation, typed: string): Completion[] {
  return pathsBeginning(typed, state.settings.workspace, site.places.home);
}

/** Completes what follows a last `@`: the paths that begin with it, and then the workspace's files that hold its letters. */
export async function completeMention(
  { workspace, home }: { workspace: string; home: string },
  text: string,
): Promise<Completions> {
  const written = mentionAtEnd(text) ?? "";
  const typed = written.replace(/^"/, "").replace(/\\(.)/g, "$1");
  const beginning = pathsBeginning(typed, workspace, home).map(({ value }) => value);
  const isSearch = !/^(\.{0,2}\/|~|$)/.test(typed) && !(typed.endsWith("/") && beginning.length > 0);
  const found = isSearch ? await (await import("./file-search.ts")).findFiles(workspace, typed) : [];
  const paths = [...new Set([...beginning, ...found])].slice(0, MOST_MENTIONS);
  return { from: text.length - written.length, items: paths.map((path) => ({ value: asWord(path), label: path })) };
}

function pathsBeginning(typed: string, workspace: string, home: string): Completion[] {
  const parent = typed.slice(0, typed.lastIndexOf("/") + 1);
  const start = typed.slice(parent.length);
  const folder = resolve(workspace, expandHome(parent, home));
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => name.startsWith(start) && (start !== "" || !name.startsWith(".")))
      .map((entry) => {
        const isFolder = entry.isDirectory() || (entry.isSymbolicLink() && isDirectory(join(folder, entry.name)));
        return { value: `${parent}${entry.name}${isFolder ? "/" : ""}` };
      });
  } catch {
    return [];
  }
}
