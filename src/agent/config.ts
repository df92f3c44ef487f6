import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseAllowHosts } from "../config/allow-hosts.ts";
import type { Hook } from "../config/hooks.ts";
import { type Lookup, settingLookup } from "../config/lookup.ts";
import { activeMcpServers, type McpServer } from "../config/mcp.ts";
import { withVariables } from "../config/mcp-json.ts";
import type { Places } from "../config/places.ts";
import { loadProjectConfig, type ProjectConfig } from "../config/project.ts";
import { branchOf } from "../config/repository.ts";
import type { Site } from "../config/site.ts";
import { loadUserConfig, type UserConfig } from "../config/user.ts";
import { type Worktree, worktreeAt } from "../config/worktree.ts";
import type { Model } from "../models/model.ts";
import { defaultModelName, type ModelSources, resolveModel } from "../models/resolve.ts";
import { TOOL_FORMATS, type ToolFormat } from "../protocol/message.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import { EFFORTS, type Effort, type Settings } from "../protocol/state.ts";
import { type ChatChanges, type ChatConfig, configFile, readChatConfig } from "../store/chat-config.ts";
import { stampOf } from "../store/disk.ts";
import { DEFAULT_TOOLS, selectTools } from "../tools/selection.ts";

/** The config files as they are now, and what follows from them. */
export interface Config {
  user: UserConfig;
  project: ProjectConfig;
  chat: ChatConfig;
  lookup: Lookup;
  sources: ModelSources;
  mcpServers: McpServer[];
  /** In the order in which they run. */
  hooks: Hook[];
  maxSteps: number | undefined;
  settings: Settings;
}

/** One reading of the config files. Each is read once, when first asked for. A conversation's own is read again if it has changed. */
export class Reading {
  readonly #places: Places;
  readonly #projects = new Map<string, ProjectConfig>();
  readonly #worktrees = new Map<string, Worktree | null>();
  #user: UserConfig | undefined;
  #chat: { stamp: string; config: ChatConfig } | undefined;

  constructor(places: Places) {
    this.#places = places;
  }

  user(): UserConfig {
    this.#user ??= loadUserConfig(this.#places);
    return this.#user;
  }

  project(workspace: string): ProjectConfig {
    const project = this.#projects.get(workspace) ?? loadProjectConfig(this.#places, workspace);
    this.#projects.set(workspace, project);
    return project;
  }

  worktree(workspace: string): Worktree | null {
    if (!this.#worktrees.has(workspace)) this.#worktrees.set(workspace, worktreeAt(this.#places, workspace));
    return this.#worktrees.get(workspace) ?? null;
  }

  chat(folder: string): ChatConfig {
    const file = configFile(folder);
    // A file that cannot be reached is left to the reader, which names the cause.
    const stamp = existsSync(file) ? stampOf(file) : file;
    if (this.#chat?.stamp !== stamp) this.#chat = { stamp, config: readChatConfig(this.#places, folder) };
    return this.#chat.config;
  }
}

/** Reads every config that bears on the conversation, as if `changes` had been saved. A bad one is refused. */
export function readConfig(
  { places, env, cwd }: Site,
  folder: string,
  changes: ChatChanges = {},
  reading: Reading = new Reading(places),
): Config {
  const user = reading.user();
  const changed = { ...reading.chat(folder), ...changes };
  const chat = { ...changed, tools: changed.tools ?? undefined };
  const workspace = chat.workspace ?? cwd;
  const worktree = reading.worktree(workspace);
  const project = reading.project(workspace);
  const lookup = settingLookup(env, chat.env, project.env, user.env);
  const sources = {
    lookup,
    providers: user.providers,
    gateways: user.segue.providers,
    defaultModel: user.models.default,
  };
  const mcpServers = activeMcpServers(user.mcp, project.mcp, chat.mcp).map((server) => withVariables(server, env));
  const modelName = chat.model ?? defaultModelName(sources);
  const model = modelName === null ? null : usableModel(modelName, sources);
  const hostList = lookup("ALLOW_HOSTS");
  const settings: Settings = {
    title: chat.name ?? null,
    model: model?.id ?? modelName,
    effort: chat.effort ?? gptmeEffort(lookup) ?? user.segue.effort ?? null,
    stream: chat.stream ?? true,
    tools: chat.tools ?? defaultTools(lookup, mcpServers),
    toolFormat: chat.toolFormat ?? formatSetting(lookup) ?? (model?.facts.nativeCalls ? "tool" : "markdown"),
    workspace,
    workspaceMissing: !isDirectory(workspace) && workspace !== ownWorkspace(folder),
    branch: worktree ? (branchOf(worktree.root) ?? worktree.branch) : undefined,
    agentPath: chat.agentPath ?? null,
    allowHosts: chat.allowHosts ?? (hostList === undefined ? null : parseAllowHosts(hostList)),
  };
  const hooks = [...user.hooks, ...project.hooks].sort((a, b) => b.priority - a.priority);
  return { user, project, chat, lookup, sources, mcpServers, hooks, maxSteps: stepSetting(lookup), settings };
}

/** Checks a change, and gives what it would save: only the values that differ from the saved ones. */
export function planChange(
  site: Site,
  folder: string,
  change: SettingsChange,
  reading: Reading = new Reading(site.places),
): ChatChanges {
  const { effort, stream, toolFormat, agentPath, allowHosts, system } = change;
  const workspace = change.workspace === "@log" ? ownWorkspace(folder) : change.workspace;
  for (const [what, path] of [
    ["workspace", change.workspace],
    ["agent path", agentPath],
  ]) {
    if (path !== undefined && path !== "@log" && !isDirectory(path)) {
      throw new Refusal("invalid", `The ${what} ${path} is not a directory.`);
    }
  }
  const config = readConfig(site, folder, workspace ? { workspace } : {}, reading);
  const wanted: ChatChanges = {
    model: change.model === undefined ? undefined : resolveModel(change.model, config.sources).id,
    tools: change.tools && toolsToSave(change.tools, config),
    systemPrompt: system,
    ...{ effort, stream, toolFormat, workspace, agentPath, allowHosts },
  };
  return unsaved(wanted, reading.chat(folder));
}

export function unsaved(wanted: ChatChanges, saved: ChatConfig): ChatChanges {
  const differs = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && JSON.stringify(value) !== JSON.stringify(saved[key as keyof ChatChanges] ?? null);
  return Object.fromEntries(Object.entries(wanted).filter(differs));
}

/** The workspace that `@log` names. */
export function ownWorkspace(folder: string): string {
  return join(folder, "workspace");
}

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** A conversation opens even if its model cannot be used; the cause is told when it is needed. */
export function usableModel(name: string, sources: ModelSources): Model | null {
  try {
    return resolveModel(name, sources);
  } catch (error) {
    if (isRefusal(error)) return null;
    throw error;
  }
}

function defaultTools(lookup: Lookup, mcpServers: McpServer[]): string[] {
  const list = lookup("TOOL_ALLOWLIST");
  return list ? selectTools([list], DEFAULT_TOOLS, namesOf(mcpServers)) : DEFAULT_TOOLS;
}

/** gptme refuses a conversation that lists `browser` unless it has a browser installed, so the default stays unsaid. */
function toolsToSave(values: string[], { settings, lookup, mcpServers }: Config): string[] | null {
  const defaults = defaultTools(lookup, mcpServers);
  const tools = selectTools(values, settings.tools, namesOf(mcpServers), defaults);
  const isDefault = defaults === DEFAULT_TOOLS && `${tools.toSorted()}` === `${defaults.toSorted()}`;
  return isDefault ? null : tools;
}

/** gptme has more levels, which are left to it. */
function gptmeEffort(lookup: Lookup): Effort | undefined {
  const value = lookup("THINKING_EFFORT")?.toLowerCase();
  return EFFORTS.find((known) => known === value);
}

function namesOf(servers: McpServer[]): string[] {
  return servers.map(({ name }) => name);
}

function formatSetting(lookup: Lookup): ToolFormat | undefined {
  const value = lookup("TOOL_FORMAT");
  const format = TOOL_FORMATS.find((known) => known === value?.toLowerCase());
  if (value && !format) throw new Refusal("invalid", `TOOL_FORMAT is "${value}". Expected ${TOOL_FORMATS.join(", ")}.`);
  return format;
}

function stepSetting(lookup: Lookup): number | undefined {
  const value = lookup("MAX_STEPS");
  if (value && !/^\d+$/.test(value))
    throw new Refusal("invalid", `GPTME_MAX_STEPS is "${value}". Expected a whole number.`);
  return Number(value) || undefined;
}
