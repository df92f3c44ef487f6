import { existsSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Places } from "../config/places.ts";
import { readBounded } from "../config/read.ts";
import { foldersDown, gitFolderOf, repositoryRoot } from "../config/repository.ts";

// What snapshots take from the user's repository. Its files are only read, and git is never run under its config.

/** Installed or generated, and large. They count as ignored even where no .gitignore says so. */
const ALWAYS_IGNORED = ["node_modules/", ".venv/", "__pycache__/"];
const LARGEST_LIST = 1024 * 1024;

export interface UserRepository {
  root: string;
  gitFolder: string;
  common: string;
}

export function userRepository(workspace: string): UserRepository | null {
  const root = repositoryRoot(workspace);
  try {
    const gitFolder = root && gitFolderOf(root);
    return root && gitFolder
      ? { root, gitFolder, common: resolve(gitFolder, textOf(join(gitFolder, "commondir")).trim()) }
      : null;
  } catch {
    return null;
  }
}

/** The patterns that hold in the workspace besides those of its own .gitignore files. */
export function outerExcludes(workspace: string, repository: UserRepository | null, { data, logs }: Places): string {
  const sources = repository
    ? [
        { folder: repository.root, file: join(repository.common, "info/exclude") },
        ...foldersDown(repository.root, workspace)
          .slice(0, -1)
          .map((folder) => ({ folder, file: join(folder, ".gitignore") })),
      ]
    : [];
  const inherited = sources.flatMap(({ folder, file }) =>
    textOf(file)
      .split(/\r?\n/)
      .flatMap((line) => seenFrom(relative(folder, workspace), line)),
  );
  const own = [data, logs].map((path) => relative(workspace, path)).filter((path) => !path.startsWith(".."));
  return [...ALWAYS_IGNORED, ...inherited, ...own.map((path) => `/${path.replace(/[\\*?[]/g, "\\$&")}/`)].join("\n");
}

/** A pattern of a folder above, as it reads from the workspace. One that ignores the whole workspace does not count. */
function seenFrom(below: string, line: string): string[] {
  const [, negation = "", pattern = ""] = /^\ufeff?(!?)(.*)$/.exec(line) ?? [];
  if (below === "") return [negation + pattern];
  if (!pattern.slice(0, -1).includes("/") || pattern.startsWith("**/"))
    return /^\**\/?$/.test(pattern) ? [] : [negation + pattern];
  const rest = pattern.replace(/^\//, "").startsWith(`${below}/`)
    ? pattern.replace(/^\//, "").slice(below.length)
    : "/";
  return /^\/\**$/.test(rest) ? [] : [negation + rest];
}

/** Changes with each commit, reset, stash or change of branch. */
export function headOf(repository: UserRepository | null): string {
  if (!repository) return "";
  const head = textOf(join(repository.gitFolder, "HEAD"));
  const branch = /^ref: (refs\/\S+)/.exec(head)?.[1] ?? "HEAD";
  const logged = statSync(join(repository.gitFolder, "logs/HEAD"), { throwIfNoEntry: false })?.size;
  return [head, logged, ...[branch, "refs/stash"].map((ref) => textOf(join(repository.common, ref)))].join();
}

function textOf(file: string): string {
  try {
    return existsSync(file) ? readBounded(file, LARGEST_LIST).toString() : "";
  } catch {
    return "";
  }
}
