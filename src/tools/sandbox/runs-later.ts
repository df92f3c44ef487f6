import { type Dirent, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { canonical, holds, wordsIn } from "../../config/paths.ts";
import { expandHome } from "../../config/places.ts";
import { readBounded } from "../../config/read.ts";
import { gitFolderOf } from "../../config/repository.ts";
import { type Area, entryAt } from "./area.ts";

// What a program outside the sandbox would later run, or take commands from, without anyone asking it to.

const GUARDED_FILES = [
  ...["gptme.toml", "gptme.local.toml", ".github/gptme.toml", ".github/gptme.local.toml", ".envrc", ".mcp.json"],
  ...[".vscode/tasks.json", ".vscode/settings.json", ".claude/settings.json", ".claude/settings.local.json"],
];
/** Guarded whole where they exist. An editor that saves a file in one would otherwise uncover that file. */
const GUARDED_FOLDERS = [".vscode", ".idea", ".husky", ".claude", ".codex"];
const IN_GIT_FOLDER = ["config", "config.worktree", "commondir", "gitdir", "hooks"];
const NESTED = { depth: 3, folders: 400, repositories: 30 };
const LARGEST_CONFIG = 1024 * 1024;

const guarded = (path: string): Area => ({
  path,
  access: "read",
  why: "programs outside the sandbox run what it says",
  guards: true,
});

/** `scripts` are commands that the config has the host run, whose words may name files. */
export function scriptFiles(workspace: string, scripts: string[]): string[] {
  return scripts
    .flatMap(wordsIn)
    .map((word) => resolve(workspace, word))
    .filter((path) => holds(workspace, path) && entryAt(path)?.isDirectory() === false);
}

export function workspaceAreas(workspace: string, scripts: string[]): Area[] {
  return [
    ...GUARDED_FILES.map((name) => join(workspace, name)),
    ...GUARDED_FOLDERS.map((name) => join(workspace, name)).filter(entryAt),
    ...scriptFiles(workspace, scripts),
  ].flatMap(withTarget);
}

/** What lets `git commit` work in a repository, and keeps git from being told to run anything. */
export function repositoryAreas(root: string, home: string): Area[] {
  const dotGit = join(root, ".git");
  const folders = gitFoldersOf(root);
  if (!folders) return entryAt(dotGit) ? withTarget(dotGit) : [];
  const { own, common } = folders;
  const others = entriesOf(join(common, "worktrees")).map(({ name }) => join(common, "worktrees", name));
  const configs = [join(home, ".gitconfig"), join(common, "config"), join(own, "config.worktree")];
  const hooks = join(common, "hooks");
  const linkedHooks = entriesOf(hooks).flatMap((entry) =>
    entry.isSymbolicLink() ? [canonical(join(hooks, entry.name))] : [],
  );
  return [
    ...[common, own].map((path): Area => ({ path, access: "write", why: "" })),
    ...(own === dotGit ? [] : [guarded(dotGit)]),
    // The main work tree's own state.
    ...(own === common ? [] : ["HEAD", "index"].map((name) => ({ ...guarded(join(common, name)), volatile: true }))),
    ...[
      ...[common, own].flatMap((folder) => IN_GIT_FOLDER.map((name) => join(folder, name))),
      ...[join(common, "modules"), ...others].filter((path) => path !== own && entryAt(path)),
      ...configs.flatMap((config) => namedIn(config, root, home)),
      ...linkedHooks,
    ].flatMap(withTarget),
  ];
}

/** The repositories a few levels below the workspace, submodules among them. */
export function nestedRepositories(workspace: string): string[] {
  const found: string[] = [];
  const waiting = [{ folder: workspace, depth: 0 }];
  for (const { folder, depth } of waiting) {
    if (depth > 0 && entryAt(join(folder, ".git")) && found.push(folder) === NESTED.repositories) break;
    if (depth === NESTED.depth || waiting.length >= NESTED.folders) continue;
    const below = entriesOf(folder).filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
    waiting.push(
      ...below.slice(0, NESTED.folders).map(({ name }) => ({ folder: join(folder, name), depth: depth + 1 })),
    );
  }
  return found;
}

/** Whether a repository that a command has just made holds no more than `git init` or `git clone` writes. */
export function isPlainRepository(dotGit: string): boolean {
  const PLAIN =
    /^\s*(\[(core|user|extensions|(remote|branch) "[^"\\]*")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat|refstorage|name|email|url|fetch|remote|merge) = [^\\]*)?\s*$/i;
  const [config, hooks] = [join(dotGit, "config"), join(dotGit, "hooks")];
  return (
    [dotGit, config, hooks].every((path) => !entryAt(path)?.isSymbolicLink()) &&
    entryAt(dotGit)?.isDirectory() === true &&
    !entryAt(join(dotGit, "commondir")) &&
    entriesOf(hooks).every(({ name }) => name.endsWith(".sample")) &&
    (textOf(config) ?? (entryAt(config) ? "unreadable" : "")).split("\n").every((line) => PLAIN.test(line))
  );
}

/** A pointer file can name any folder, so that folder counts only if it points back. */
function gitFoldersOf(root: string): { own: string; common: string } | null {
  const dotGit = join(root, ".git");
  if (entryAt(dotGit)?.isDirectory()) return { own: dotGit, common: dotGit };
  if (!entryAt(dotGit)?.isFile() || textOf(dotGit) === null) return null;
  const own = canonical(gitFolderOf(root));
  const leadsTo = (written: string | undefined, path: string): boolean =>
    !!written && canonical(resolve(own, written.trim())) === path;
  if (basename(dirname(own)) === "worktrees" && leadsTo(textOf(join(own, "gitdir")) ?? "", dotGit))
    return { own, common: dirname(dirname(own)) };
  return leadsTo(/^\s*worktree = (.*)/m.exec(textOf(join(own, "config")) ?? "")?.[1], root)
    ? { own, common: own }
    : null;
}

/** The hooks folder, the monitor and the included files that a git config names. */
function namedIn(config: string, root: string, home: string): string[] {
  const settings = [...(textOf(config) ?? "").matchAll(/^\s*(hookspath|fsmonitor|path)\s*=\s*"?([^"\r\n]+)/gim)];
  return settings
    .filter(([, , value = ""]) => !/^(true|false)\s*$/.test(value))
    .map(([, key = "", value = ""]) =>
      resolve(key.toLowerCase() === "path" ? dirname(config) : root, expandHome(value.trim(), home)),
    )
    .filter((path) => path !== root);
}

/** A path, and where it leads if a link is on the way. */
function withTarget(path: string): Area[] {
  const isDirect = !entryAt(path) && !entryAt(dirname(path))?.isSymbolicLink();
  return [...new Set([path, isDirect ? path : canonical(path)])].map(guarded);
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function textOf(file: string): string | null {
  try {
    return entryAt(file) ? readBounded(file, LARGEST_CONFIG).toString() : null;
  } catch {
    return null;
  }
}
