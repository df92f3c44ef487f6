import * as z from "zod/mini";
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

/** `fromJson` marks a server of `.mcp.json`, whose texts may name variables. */
export type McpServer = z.output<typeof server> & { fromJson?: boolean };

export interface McpConfig {
  enabled?: boolean;
  servers: McpServer[];
}

/** Later layers win. gptme writes `enabled = false` into conversations by itself, so a layer's flag is for its own servers. */
export function activeMcpServers(...layers: McpConfig[]): McpServer[] {
  const servers = layers.flatMap(({ enabled, servers }) => (enabled === false ? [] : servers));
  return [...new Map(servers.map((entry) => [entry.name, entry])).values()].filter(({ enabled }) => enabled);
}
