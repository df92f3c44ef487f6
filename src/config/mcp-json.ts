import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as z from "zod/mini";
import { tryJson } from "../protocol/json.ts";
import { messageOf } from "../protocol/refusal.ts";
import type { McpConfig, McpServer } from "./mcp.ts";
import { isInside } from "./paths.ts";
import type { Environment } from "./places.ts";
import { readBytes } from "./read.ts";
import { foldersDown } from "./repository.ts";
import { checked, envTable, flag, text, texts } from "./schema.ts";
import { isTable } from "./toml.ts";

const LARGEST = 100_000;
const VARIABLE = /\$\{(\w+)(?::-([^{}]*))?\}/g;

/**
 * A project's servers, with those of each `.mcp.json` from the root down to the workspace beneath them. Other programs
 * own those files, so a fault in one is a warning and keeps no conversation from opening.
 */
export function withMcpJson(own: McpConfig, workspace: string, root: string): { mcp: McpConfig; warnings: string[] } {
  const warnings: string[] = [];
  const servers = foldersDown(root, workspace).flatMap((folder) => {
    const file = join(folder, ".mcp.json");
    try {
      return existsSync(file) ? serversIn(file, root, relative(workspace, folder)) : [];
    } catch (error) {
      warnings.push(`${messageOf(error)} Its servers are skipped.`);
      return [];
    }
  });
  return { mcp: { ...own, servers: [...servers, ...own.servers] }, warnings };
}

/** Puts in `${NAME}` and `${NAME:-default}`. Trust is for the text as written, so no value is ever shown or stored. */
export function withVariables(server: McpServer, env: Environment): McpServer {
  if (!server.fromJson) return server;
  const filled = (value: string): string =>
    value.replace(VARIABLE, (written, name, fallback) => env[name] || (fallback ?? env[name] ?? written));
  const table = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, filled(value)]));
  const { command, args, url, headers } = server;
  return {
    ...server,
    command: command && filled(command),
    args: args.map(filled),
    env: table(server.env),
    url: url && filled(url),
    headers: table(headers),
  };
}

function serversIn(file: string, root: string, folder: string): McpServer[] {
  if (!isInside(root, file)) throw new Error(`${file} leads out of the project.`);
  const json = tryJson(new TextDecoder().decode(readBytes(file, LARGEST)));
  if (!isTable(json))
    throw new Error(`${file} is not a JSON object. JSON allows no comment, and no comma after a last item.`);
  const server = z.object({ command: text, args: texts, env: envTable, url: text, headers: envTable, disabled: flag });
  const { mcpServers } = checked(z.object({ mcpServers: z.record(z.string(), server) }), json, file);
  return Object.entries(mcpServers).map(([name, { disabled, args = [], ...rest }]) => ({
    ...rest,
    name,
    args,
    enabled: !disabled,
    fromJson: true,
    folder,
  }));
}
