import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import fuzzysort from "fuzzysort";
import ignore, { type Ignore } from "ignore";
import { readPromptFile } from "../agent/prompt/text-file.ts";
import { foldersDown } from "../config/repository.ts";

const MOST_ENTRIES = 50_000;
const MOST_FOUND = 50;
/** The keys of one word share a walk. */
const FRESH_MS = 3000;
const NEVER_SEARCHED = [".git", "node_modules"];

interface Rules {
  folder: string;
  ignored: Ignore;
}

/** Finds the files of a workspace by a few letters of their paths. What git ignores is passed over. */
export class FileSearch {
  readonly #workspace: string;
  readonly #root: string;
  #paths: Promise<string[]> | null = null;

  constructor(workspace: string, root: string) {
    this.#workspace = workspace;
    this.#root = root;
  }

  async find(typed: string): Promise<string[]> {
    this.#paths ??= this.#walk().finally(() => setTimeout(() => this.#forget(), FRESH_MS).unref());
    return fuzzysort.go(typed, await this.#paths, { limit: MOST_FOUND, threshold: 0 }).map(({ target }) => target);
  }

  #forget(): void {
    this.#paths = null;
    fuzzysort.cleanup();
  }

  /** Level by level, so that in a huge tree it is the deep files that are missed. Links to folders are not followed. */
  async #walk(): Promise<string[]> {
    const paths: string[] = [];
    const above = foldersDown(this.#root, this.#workspace).slice(0, -1).flatMap(rulesIn);
    const waiting = [{ folder: this.#workspace, inherited: above }];
    for (const { folder, inherited } of waiting) {
      const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
      const rules = entries.some(({ name }) => name === ".gitignore") ? [...inherited, ...rulesIn(folder)] : inherited;
      for (const entry of entries) {
        const path = join(folder, entry.name);
        const slash = entry.isDirectory() ? "/" : "";
        if (NEVER_SEARCHED.includes(entry.name) || isIgnored(rules, path, slash)) continue;
        if (paths.push(relative(this.#workspace, path) + slash) >= MOST_ENTRIES) return paths;
        if (slash) waiting.push({ folder: path, inherited: rules });
      }
    }
    return paths;
  }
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
