import { stringify } from "smol-toml";
import { isTable, subTable, updateToml } from "../config/toml.ts";
import { configFile, readRawChatConfig } from "../store/chat-config.ts";
import { isSecretSetting } from "../tools/sandbox/credentials.ts";

/** A conversation's config as it travels, and the names of what stays: keys, and MCP servers, whose settings hold some. */
export function configWithoutKeys(folder: string): { text: string; stays: string[] } {
  const { env, mcp, ...rest } = readRawChatConfig(folder);
  const settings = Object.entries(isTable(env) ? env : {});
  const keys = settings.flatMap(([name, value]) => (isSecretSetting(name, `${value}`) ? [name] : []));
  const open = Object.fromEntries(settings.filter(([name]) => !keys.includes(name)));
  const hasServers = isTable(mcp) && Array.isArray(mcp.servers) && mcp.servers.length > 0;
  return {
    text: stringify({ ...rest, env: open, ...(hasServers || !mcp ? {} : { mcp }) }),
    stays: [...keys, ...(hasServers ? ["the conversation's own MCP servers"] : [])],
  };
}

/** A conversation that comes back gets again what it had to leave here. */
export function restoreKeys(left: string, arrived: string): void {
  if (configWithoutKeys(left).stays.length === 0) return;
  const { env, mcp } = readRawChatConfig(left);
  const restore = (table: Record<string, unknown>): void => {
    for (const [name, value] of Object.entries(isTable(env) ? env : {}))
      if (isSecretSetting(name, `${value}`)) subTable(table, "env")[name] ??= value;
    if (mcp) table.mcp = mcp;
  };
  updateToml(configFile(arrived), restore, 0o600);
}
