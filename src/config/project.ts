import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod/mini";
import { globbing, picomatch } from "./globs.ts";
import { describeHook, type Hook, hooksIn } from "./hooks.ts";
import { instructionFilesIn } from "./instruction-files.ts";
import { activeMcpServers, type McpConfig, type McpServer, mcpTable } from "./mcp.ts";
import { withMcpJson } from "./mcp-json.ts";
import { canonical, isInside } from "./paths.ts";
import { expandHome, type Places } from "./places.ts";
import { foldersDown, repositoryRoot } from "./repository.ts";
import { describeRule, type Rule, rulesIn } from "./rules.ts";
import { checked, envTable, overlay, text, texts } from "./schema.ts";
import { isSecretName } from "./secrets.ts";
import { isTable, readToml } from "./toml.ts";
import { isTrusted } from "./trust.ts";
import { inProject } from "./worktree.ts";

/** A workspace's `gptme.toml`. What needs the user's trust and lacks it is left out, and described in `untrusted`. */
export interface ProjectConfig {
  workspace: string;
  file: string | null;
  prompt?: string;
  basePrompt?: string;
  /** The repository's root, or else the workspace. */
  root: string;
  /** The instruction files from the root down to the workspace. These and `files` are absolute paths. */
  instructionFiles: string[];
  files: string[];
  /** Where each of these files really lay. */
  places: Record<string, string>;
  lessonFolders: string[];
  warnings: string[];
  contextCmd?: string;
  /** The command that makes a new worktree ready for work. */
  worktreeSetup?: string;
  agentName?: string;
  env: Record<string, string>;
  mcp: McpConfig;
  rules: Rule[];
  hooks: Hook[];
  untrusted: string[];
  /** Those of `untrusted` that are hooks. */
  skippedHooks: string[];
}

const promptTable = z.object({
  prompt: text,
  base_prompt: text,
  system: text,
  files: texts,
  exclude: texts,
  context_cmd: text,
});
const schema = z.object({
  prompt: promptTable,
  agent: z.optional(z.object({ name: text })),
  lessons: z.optional(z.object({ dirs: texts })),
  env: envTable,
  mcp: mcpTable,
  plugin: z.optional(z.object({ segue: z.optional(z.object({ worktree_setup: text })) })),
});

/** `vouched` is for a folder that the user named as the agent's: its settings need no further trust. */
export function loadProjectConfig(places: Places, workspace: string, vouched = false): ProjectConfig {
  // A worktree lacks what git ignores, such as the local file with its deny rules, so its checkout's config holds there.
  const configured = inProject(places, workspace);
  const file = ["gptme.toml", ".github/gptme.toml"].map((name) => join(configured, name)).find(existsSync) ?? null;
  const local = join(file ? dirname(file) : configured, "gptme.local.toml");
  const read = (path: string | null): Record<string, unknown> => {
    const table = (path && readToml(path)) || {};
    // The older form has the prompt's keys at the top level.
    return isTable(table.prompt) ? table : { ...table, prompt: checked(promptTable, table, `${path}`) };
  };
  const base = read(file);
  checked(schema, base, `${file}`);
  const over = read(local);
  const { prompt, agent, lessons, env, mcp: ownMcp, plugin } = checked(schema, overlay(base, over), local);
  const worktreeSetup = plugin?.segue?.worktree_setup?.trim() || undefined;
  const rules = [...rulesIn(base, `${file}`), ...rulesIn(over, local)];
  const hooks = hooksIn("project", [base, `${file}`], [over, local]);

  const root = repositoryRoot(workspace) ?? workspace;
  const { mcp, warnings } = withMcpJson(ownMcp, configured, inProject(places, root));
  const instructions = foldersDown(root, workspace).flatMap(instructionFilesIn);
  const filesOf = (patterns: string[]): string[] => [
    ...new Set(findFiles(patterns, prompt.exclude ?? [], workspace, places.home)),
  ];
  // A glob that begins outside is not even searched before it is trusted: it may walk the whole disk.
  const patterns = (prompt.files ?? []).map((pattern) => expandHome(pattern, places.home));
  const leaves = (pattern: string): boolean =>
    globbing().isDynamicPattern(pattern) && !isInside(workspace, resolve(workspace, picomatch().scan(pattern).base));
  const leaving = patterns.filter(leaves);
  const near = filesOf(patterns.filter((pattern) => !leaves(pattern)));
  const real = Object.fromEntries([...instructions, ...near].map((path) => [path, canonical(path)]));
  const liesIn = (folder: string, path: string): boolean => `${real[path]}`.startsWith(join(canonical(folder), "/"));
  const outside = new Set([
    ...instructions.filter((path) => !liesIn(root, path)),
    ...near.filter((path) => !liesIn(workspace, path) && real[path] !== canonical(workspace)),
  ]);
  const secret = new Set(
    [...instructions, ...near].filter((path) => !outside.has(path) && [path, `${real[path]}`].some(isSecretName)),
  );
  const risks = [
    ...(prompt.context_cmd ? [`run: ${prompt.context_cmd}`] : []),
    ...activeMcpServers(mcp).map(describeServer),
    ...Object.entries(env).map(([name, value]) => `set ${name} = ${JSON.stringify(value)}`),
    ...[...outside, ...leaving].map(
      (path) => `send the model ${canonical(resolve(workspace, path))}, from outside the workspace`,
    ),
    ...[...secret].map((path) => `send the model ${canonical(path)}, which usually holds keys`),
    ...rules.filter(({ effect }) => effect === "allow").map((rule) => `without asking, ${describeRule(rule)}`),
    ...hooks.map(describeHook),
    ...(worktreeSetup ? [`in a new worktree, run: ${worktreeSetup}`] : []),
  ];
  const safe = {
    workspace,
    root,
    file,
    places: real,
    lessonFolders: lessons?.dirs ?? [],
    warnings,
    prompt: prompt.prompt,
    basePrompt: prompt.base_prompt ?? prompt.system,
    agentName: agent?.name,
  };
  if (risks.length === 0 || vouched || isTrusted(places, workspace, risks)) {
    const files = leaving.length > 0 ? filesOf(patterns) : near;
    return {
      ...safe,
      instructionFiles: instructions,
      files,
      contextCmd: prompt.context_cmd,
      worktreeSetup,
      env,
      mcp,
      rules,
      hooks,
      untrusted: [],
      skippedHooks: [],
    };
  }
  const isSafe = (path: string): boolean => !outside.has(path) && !secret.has(path);
  return {
    ...safe,
    instructionFiles: instructions.filter(isSafe),
    files: near.filter(isSafe),
    env: {},
    mcp: { servers: [] },
    rules: rules.filter(({ effect }) => effect === "deny"),
    hooks: [],
    untrusted: risks,
    skippedHooks: hooks.map(describeHook),
  };
}

/** Paths and globs, in the order given. */
export function findFiles(patterns: string[], exclude: string[], cwd: string, home: string): string[] {
  return patterns.flatMap((written) => {
    const { globSync, isDynamicPattern } = globbing();
    const pattern = expandHome(written, home);
    if (!isDynamicPattern(pattern) || existsSync(resolve(cwd, pattern))) return [resolve(cwd, pattern)];
    const ignore = [...exclude, "**/node_modules/**"];
    // A search through folders follows no links: one may lead to the whole disk.
    const followSymbolicLinks = !/\/|\*\*/.test(picomatch().scan(pattern).glob);
    return globSync(pattern, { cwd, absolute: true, ignore, expandDirectories: false, followSymbolicLinks }).sort();
  });
}

function describeServer({ name, command, args, url, env, headers, fromJson, folder = "" }: McpServer): string {
  const extras = Object.entries({ ...env, ...headers }).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const target = [command, ...args.map((arg) => JSON.stringify(arg)), url, ...extras].filter(Boolean).join(" ");
  return `connect the MCP server ${name}${fromJson ? ` of ${join(folder, ".mcp.json")}` : ""}: ${target}`;
}
