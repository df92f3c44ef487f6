// By way of node:fs, the module loads on first use.
import { promises } from "node:fs";
import { join, relative } from "node:path";
import fuzzysort from "fuzzysort";
import ignore, { type Ignore } from "ignore";
import { readPromptFile } from "../agent/prompt/text-file.ts";
import { foldersDown, repositoryRoot } from "../config/repository.ts";

const MOST_ENTRIES = 50_000;
const MOST_FOUND = 50;
/** The keys of one word share a walk. */
const FRESH_MS = 3000;
const NEVER_SEARCHED = [".git", "node_modules"];

interface Rules {
  folder: string;
  ignored: Ignore;
}

const walks = new Map<string, Promise<string[]>>();

/** Finds the files of a workspace by a few letters of their paths. What git ignores is passed over. */
export async function findFiles(workspace: string, typed: string): Promise<string[]> {
  const forget = (): void => {
    walks.delete(workspace);
    fuzzysort.cleanup();
  };
  const paths = walks.get(workspace) ?? walk(workspace).finally(() => setTimeout(forget, FRESH_MS).unref());
  walks.set(workspace, paths);
  return fuzzysort.go(typed, await paths, { limit: MOST_FOUND, threshold: 0 }).map(({ target }) => target);
}

/** Level by level, so that in a huge tree it is the deep files that are missed. Links to folders are not followed. */
async function walk(workspace: string): Promise<string[]> {
  const paths: string[] = [];
  const above = foldersDown(repositoryRoot(workspace) ?? workspace, workspace)
    .slice(0, -1)
    .flatMap(rulesIn);
  const waiting = [{ folder: workspace, inherited: above }];
  for (const { folder, inherited } of waiting) {
    const entries = await promises.readdir(folder, { withFileTypes: true }).catch(() => []);
    const rules = entries.some(({ name }) => name === ".gitignore") ? [...inherited, ...rulesIn(folder)] : inherited;
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const slash = entry.isDirectory() ? "/" : "";
      if (NEVER_SEARCHED.includes(entry.name) || isIgnored(rules, path, slash)) continue;
      if (paths.push(relative(workspace, path) + slash) >= MOST_ENTRIES) return paths;
      if (slash) waiting.push({ folder: path, inherited: rules });
    }
  }
  return paths;
}

function rulesIn(folder: string): Rules[] {
  const read = readPromptFile(join(folder, ".gitignore"));
  return "text" in read ? [{ folder, ignored: ignore({ allowRelativePaths: true }).add(read.text) }] : [];
}

/** The deepest rule that speaks of a path decides. */
function isIgnored(rules: Rules[], path: string, slash: string): boolean {
  const verdicts = rules.map(({ folder, ignored }) => ignored.test(relative(folder, path) + slash));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}
