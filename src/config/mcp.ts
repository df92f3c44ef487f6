import { isAbsolute, join } from "node:path";
import * as z from "zod/mini";
import { wordsIn } from "./paths.ts";
import { envTable, flag, text } from "./schema.ts";

const server = z.object({
  name: z.string(),
  enabled: z._default(z.boolean(), true),
  command: text,
  args: z._default(z.array(z.string()), []),
  env: envTable,
  url: text,
  headers: envTable,
});

export const mcpTable = z.prefault(z.object({ enabled: flag, servers: z._default(z.array(server), []) }), {});

export type McpServer = z.output<typeof server> & {
  /** A server of `.mcp.json`, whose texts may name variables. */
  fromJson?: boolean;
  /** The way up from the workspace to that file. The server runs there, since its paths were written for there. */
  folder?: string;
};

export interface McpConfig {
  enabled?: boolean;
  servers: McpServer[];
}

/** Later layers win. gptme writes `enabled = false` into conversations by itself, so a layer's flag is for its own servers. */
export function activeMcpServers(...layers: McpConfig[]): McpServer[] {
  const servers = layers.flatMap(({ enabled, servers }) => (enabled === false ? [] : servers));
  return [...new Map(servers.map((entry) => [entry.name, entry])).values()].filter(({ enabled }) => enabled);
}

/** The words of a server's command, each as the path from the workspace that it would name. */
export function pathsNamedBy({ command = "", args, folder = "" }: McpServer): string[] {
  return [command, ...args].flatMap(wordsIn).map((word) => (isAbsolute(word) ? word : join(folder, word)));
}
