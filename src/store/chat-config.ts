import { existsSync, lstatSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod/mini";
import { parseAllowHosts } from "../config/allow-hosts.ts";
import { type McpConfig, mcpTable } from "../config/mcp.ts";
import { child } from "../config/paths.ts";
import { abbreviateHome, expandHome, type Places } from "../config/places.ts";
import { checked, envTable, flag, number, oneOf, text, texts } from "../config/schema.ts";
import { isTable, readToml, subTable, type Table, updateToml } from "../config/toml.ts";
import { makeFolder, writing } from "../config/write.ts";
import { TOOL_FORMATS, type ToolFormat } from "../protocol/message.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import { EFFORTS, type Effort } from "../protocol/state.ts";

/** A conversation's `config.toml`, with its paths made absolute. */
export interface ChatConfig {
  name?: string;
  model?: string;
  tools?: string[];
  toolFormat?: ToolFormat;
  stream?: boolean;
  workspace?: string;
  agentPath?: string;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  systemPrompt?: string;
  allowHosts?: string[];
  effort?: Effort;
  env: Record<string, string>;
  mcp: McpConfig;
}

/** `tools: null` removes the saved list. */
export type ChatChanges = Partial<Omit<ChatConfig, "env" | "mcp" | "tools">> & { tools?: string[] | null };
type Patch = Params<"config/patch">;

/**
 * gptme saves its default tools in each conversation that it opens. The list has all of these, but not `read` or `subagent`, and
 * `browser` only with an extra installed. Nobody chose to leave those out, unless `[env] TOOLS_CHOSEN` says so.
 */
const GPTME_DEFAULTS = "shell save append patch mcp ipython autocompact chats lessons vision".split(" ");
const NOT_GPTME_DEFAULTS = ["read", "browser", "subagent"];

/** gptme's `[chat]` keys. Any other one there stops gptme from listing any conversation. */
const chatKeys = {
  ...{ name: text, model: text, workspace: text, agent: text, system_prompt: text, tools: texts },
  ...{
    stream: flag,
    interactive: flag,
    no_confirm: flag,
    temperature: number,
    top_p: number,
    max_tokens: number,
    gear: number,
  },
  // gptme 0.33.0 does not know these, so Segue writes them only for a client that sends them.
  ...{ agent_profile: text, context_budget: number, watch_autowake: flag },
  tool_format: oneOf(TOOL_FORMATS),
};

const schema = z.object({
  chat: z.prefault(z.object({ ...chatKeys, allow_hosts: z.optional(z.union([z.string(), z.array(z.string())])) }), {}),
  env: envTable,
  mcp: mcpTable,
});
const effortSchema = z.object({ env: z.object({ REASONING_EFFORT: oneOf(EFFORTS) }) });

export const configFile = (folder: string): string => child(folder, "config.toml");

export function readRawChatConfig(folder: string): Table {
  return readToml(configFile(folder)) ?? {};
}

export function readChatConfig(places: Places, folder: string): ChatConfig {
  return chatConfigOf(readRawChatConfig(folder), places, folder, configFile(folder));
}

export function updateChatConfig(places: Places, folder: string, changes: ChatChanges): void {
  const { workspace } = changes;
  const own = child(folder, "workspace");
  saveChatKeys(places, folder, changes);
  if (workspace === own) {
    // The link to the last workspace is in the way.
    if (lstatSync(own, { throwIfNoEntry: false })?.isSymbolicLink()) writing(own, () => unlinkSync(own));
    makeFolder(own);
  } else if (workspace) linkWorkspace(folder, workspace);
}

/** Changes `config.toml` alone, and not the `workspace` link. */
export function saveChatKeys(places: Places, folder: string, changes: ChatChanges): void {
  const { name, model, tools, stream, temperature, workspace, agentPath, allowHosts, effort } = changes;
  const short = (path: string | undefined): string | undefined => path && abbreviateHome(path, places.home);
  const chat = {
    ...{
      name,
      model,
      tools: tools ?? undefined,
      tool_format: changes.toolFormat,
      stream,
      workspace: short(workspace),
      agent: short(agentPath),
    },
    ...{ temperature, top_p: changes.topP, max_tokens: changes.maxTokens, system_prompt: changes.systemPrompt },
  };
  updateToml(configFile(folder), (table) => {
    assign(table, "chat", chat);
    if (tools === null) delete subTable(table, "chat").tools;
    if (tools !== undefined) markChosen(table);
    assign(table, "env", { ALLOW_HOSTS: allowHosts?.join(","), REASONING_EFFORT: effort });
    if (allowHosts && "allow_hosts" in subTable(table, "chat")) assign(table, "chat", { allow_hosts: allowHosts });
  });
}

/** Refuses a patch that gptme or Segue could not read back. */
export function checkChatPatch(places: Places, patch: Patch): void {
  const unknown = Object.keys(patch.chat ?? {}).find((key) => !Object.hasOwn(chatKeys, key) && key !== "allow_hosts");
  if (unknown !== undefined) throw new Refusal("invalid", `The config has no key chat.${unknown}.`);
  const table = {};
  applyPatch(table, patch, false);
  chatConfigOf(table, places, places.logs, "The config");
}

export function patchChatConfig(places: Places, folder: string, patch: Patch): void {
  checkChatPatch(places, patch);
  const saved = readChatConfig(places, folder).allowHosts;
  // A saved list changes only by flag or command.
  const change = (table: Table): void => applyPatch(table, patch, saved !== undefined);
  const maybeSecret = Object.keys({ ...patch.env, ...patch.mcp }).length > 0;
  updateToml(configFile(folder), change, maybeSecret ? 0o600 : undefined);
  const { workspace } = readChatConfig(places, folder);
  if (workspace) linkWorkspace(folder, workspace);
}

function chatConfigOf(table: Table, places: Places, folder: string, source: string): ChatConfig {
  const { chat, env, mcp } = checked(schema, table, source);
  const own = child(folder, "workspace");
  const absolute = (path: string | undefined): string | undefined =>
    path === "@log" ? own : path ? resolve(folder, expandHome(path, places.home)) : undefined;
  const { name, model, stream, temperature } = chat;
  const isUnchosen = hasGptmeDefaults(chat.tools) && !env.TOOLS_CHOSEN;
  const tools = isUnchosen ? [...new Set([...(chat.tools ?? []), ...NOT_GPTME_DEFAULTS])] : chat.tools;
  return {
    ...{ name: name || undefined, model: model || undefined, tools, stream, temperature, env, mcp },
    toolFormat: chat.tool_format,
    workspace: absolute(chat.workspace) ?? linkedWorkspace(own),
    agentPath: absolute(chat.agent),
    topP: chat.top_p,
    maxTokens: chat.max_tokens,
    systemPrompt: chat.system_prompt,
    allowHosts: savedHosts(chat.allow_hosts?.toString() ?? env.ALLOW_HOSTS, source),
    effort: checked(effortSchema, { env }, source).env.REASONING_EFFORT,
  };
}

function hasGptmeDefaults(tools: unknown): boolean {
  return Array.isArray(tools) && GPTME_DEFAULTS.every((name) => tools.includes(name));
}

function markChosen(table: Table): void {
  if (hasGptmeDefaults(subTable(table, "chat").tools)) assign(table, "env", { TOOLS_CHOSEN: "true" });
  else if (isTable(table.env)) delete table.env.TOOLS_CHOSEN;
}

function savedHosts(list: string | undefined, source: string): string[] | undefined {
  try {
    return list === undefined ? undefined : parseAllowHosts(list);
  } catch (error) {
    throw new Refusal("invalid", `${source}: ${messageOf(error)}`);
  }
}

/** TOML has no null, so a null in a patch leaves its key alone. */
function applyPatch(table: Table, { chat = {}, env = {}, mcp = {} }: Patch, keepHosts: boolean): void {
  const withoutNulls = (values: Table): Table =>
    JSON.parse(JSON.stringify(values), (_key, value) => value ?? undefined);
  // gptme's web UI sends the whole config back, so only another list is a choice.
  const choosesTools = Array.isArray(chat.tools) && `${chat.tools}` !== `${isTable(table.chat) && table.chat.tools}`;
  // gptme knows a format only in lower case.
  const format = typeof chat.tool_format === "string" ? chat.tool_format.toLowerCase() : chat.tool_format;
  assign(table, "chat", withoutNulls({ ...chat, tool_format: format, allow_hosts: undefined }));
  const hosts = keepHosts ? undefined : (chat.allow_hosts ?? env.ALLOW_HOSTS)?.toString();
  assign(table, "env", withoutNulls({ ...env, ALLOW_HOSTS: hosts }));
  assign(table, "mcp", withoutNulls(mcp));
  if (choosesTools) markChosen(table);
}

function assign(table: Table, key: string, values: Table): void {
  for (const [name, value] of Object.entries(values)) if (value !== undefined) subTable(table, key)[name] = value;
}

function linkedWorkspace(own: string): string | undefined {
  if (!existsSync(own)) return undefined;
  return lstatSync(own).isSymbolicLink() ? resolve(own, "..", readlinkSync(own)) : own;
}

/** A real folder there holds the user's files, and stays. */
function linkWorkspace(folder: string, workspace: string): void {
  const link = child(folder, "workspace");
  if (workspace === link || lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() === false) return;
  writing(link, () => {
    if (lstatSync(link, { throwIfNoEntry: false })) unlinkSync(link);
    symlinkSync(workspace, link);
  });
}
