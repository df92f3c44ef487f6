import { type Dirent, readdirSync } from "node:fs";
import { canonical, holds } from "../../config/paths.ts";
import { isDirectory } from "../config.ts";
import type { Entry } from "./entries.ts";
import type { Shelf } from "./shelves.ts";

export interface Found extends Pick<Entry, "path" | "place" | "isUsers"> {
  shelf: Shelf;
  /** For a `SKILL.md`: the real place of its own folder. */
  folder?: string;
}

const MOST = { files: 2000, names: 10_000, depth: 6 };
const MARKDOWN = /\.mdc?$/i;
/** gptme's rule for what lies among lessons and is none. */
const NO_LESSON = /^(readme|todo)\.md$|template/i;

export const isSkillFile = (name: string): boolean => name.toLowerCase() === "skill.md";

/** The Markdown files on the shelves, each once. A project's links may lead only to its own files, in the real folder `root`. */
export function walk(shelves: Shelf[], root: string, home: string, skip: (path: string, why: string) => void): Found[] {
  const found: Found[] = [];
  const seen = new Set<string>();
  const rootIsProjects = !holds(root, home);
  let names = 0;

  /** Whether to go on to a real place. What the user's link finds in the project is the project's from there on. */
  const enter = (path: string, place: string, fromUsers: boolean): { isUsers: boolean } | null => {
    if (seen.has(place)) return null;
    if (!fromUsers && !holds(root, place)) {
      skip(path, "it leads out of the project");
      return null;
    }
    seen.add(place);
    return { isUsers: fromUsers && !(rootIsProjects && holds(root, place)) };
  };

  /** Returns whether there is room for more. */
  const visit = (shelf: Shelf, path: string, real: string, fromUsers: boolean, depth: number): boolean => {
    const here = enter(path, real, fromUsers);
    if (!here) return true;
    let entries: Dirent[] = [];
    try {
      entries = readdirSync(real, { withFileTypes: true });
    } catch {
      skip(path, "it cannot be read as a folder");
    }
    const isKnowledge = shelf.holds === "knowledge";
    // All else in a skill's folder belongs to that skill.
    const skill = isKnowledge && depth > 0 ? entries.find(({ name }) => isSkillFile(name)) : undefined;
    for (const entry of skill ? [skill] : entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const { name } = entry;
      if (++names > MOST.names) return false;
      if (name.startsWith(".") || name === "node_modules") continue;
      const inner = `${path}/${name}`;
      const place = entry.isSymbolicLink() ? canonical(`${real}/${name}`) : `${real}/${name}`;
      if (entry.isDirectory() || (entry.isSymbolicLink() && isDirectory(place))) {
        if (depth === MOST.depth) skip(inner, `it is over ${MOST.depth} folders deep`);
        else if (!visit(shelf, inner, place, here.isUsers, depth + 1)) return false;
        continue;
      }
      if (!MARKDOWN.test(name) || (isKnowledge ? NO_LESSON : /^readme\.md$/i).test(name)) continue;
      const file = enter(inner, place, here.isUsers);
      if (!file) continue;
      if (found.length === MOST.files) return false;
      if (MARKDOWN.test(place)) found.push({ shelf, path: inner, place, ...file, folder: skill && real });
      else skip(inner, "it is a link to a file that is not Markdown");
    }
    return true;
  };

  // The user's go first, so that no project can use up the room for them.
  for (const shelf of shelves.toSorted((a, b) => +b.isUsers - +a.isUsers)) {
    if (!visit(shelf, shelf.path, canonical(shelf.path), shelf.isUsers, 0))
      skip(`The rest of ${shelf.path}`, `at most ${MOST.files} files among ${MOST.names} names are read`);
  }
  return found;
}
