import { basename, join } from "node:path";
import * as z from "zod/mini";
import type { Places } from "../../config/places.ts";
import { loadProjectConfig } from "../../config/project.ts";
import type { Message } from "../../protocol/message.ts";
import { type ChatConfig, readChatConfig } from "../../store/chat-config.ts";
import { LOG_FILE } from "../../store/ids.ts";
import { isSaid, listIds, orElse, previewOf, readEnd } from "../../store/list.ts";
import { readMessages } from "../../store/pieces.ts";
import { branchNames } from "../../store/read.ts";
import { inSlices, type Steps } from "../../store/steps.ts";
import { wholeNumber } from "../input.ts";
import { onOff } from "./fields.ts";
import { type Route, route } from "./route.ts";

interface Agent {
  name: string;
  path: string;
  avatar: null;
  urls: null;
}

interface ModelUsage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cost: number;
}

const text = z.optional(z.string());
const listQuery = z.object({
  limit: z.optional(wholeNumber(1)),
  q: text,
  search: text,
  detail: onOff,
  paginated: onOff,
  cursor: z.optional(z.string().check(z.regex(/^$|^\d+(\.\d+)?\|/, "expected a next_cursor"))),
});

export const listRoutes: Route[] = [
  route({
    method: "GET",
    path: "/api/v2/conversations",
    summary: "List conversations, newest first",
    tagged: true,
    query: listQuery,
    async handle({ site: { places } }, { query: { limit = 100, cursor, paginated, ...query } }) {
      const found = await inSlices(entries(places, (query.q ?? query.search ?? "").toLowerCase(), cursor, limit + 1));
      const conversations = found.slice(0, limit);
      const last = found.length > limit ? conversations.at(-1) : undefined;
      if (!paginated && cursor === undefined) return conversations;
      return { conversations, next_cursor: last ? `${last.modified}|${last.id}` : null };
    },
  }),
  route({
    method: "GET",
    path: "/api/v2/agents",
    summary: "List the agent folders that conversations use",
    handle({ site: { places } }) {
      const uses = new Map<string, { conversation_count: number; last_used: number }>();
      for (const { id, modified } of listIds(places)) {
        const path = configOf(places, id).agentPath;
        if (!path) continue;
        const { conversation_count: count = 0, last_used = modified / 1000 } = uses.get(path) ?? {};
        uses.set(path, { conversation_count: count + 1, last_used });
      }
      return [...uses].map(([path, use]) => ({
        name: agentOf(places, path).name,
        path,
        has_avatar: false,
        urls: null,
        ...use,
      }));
    },
  }),
];

export function agentOf(places: Places, path: string): Agent {
  const name = orElse(undefined, () => loadProjectConfig(places, path).agentName) ?? basename(path);
  return { name, path, avatar: null, urls: null };
}

/** The fields that the list itself reads; an entry has gptme's others too. Times are epoch seconds. */
type Entry = { id: string; name: string; modified: number; last_message_preview: string | null } & Record<
  string,
  unknown
>;

/** Only those that match are read whole. */
function* entries(places: Places, sought: string, cursor: string | undefined, most: number): Steps<Entry[]> {
  const holds = (text = ""): boolean => text.toLowerCase().includes(sought);
  const endsWithIt = (id: string): boolean => {
    const last = orElse([], () => readEnd(join(places.logs, id)).messages).findLast(isSaid);
    return holds(last && previewOf(last));
  };
  const found: Entry[] = [];
  for (const { id, modified } of listIds(places)) {
    if (found.length >= most) break;
    if (cursor && !comesAfter(cursor, modified / 1000, id)) continue;
    if (holds(id) || holds(configOf(places, id).name) || endsWithIt(id))
      found.push(yield* describe(places, id, modified / 1000));
    yield;
  }
  return found;
}

/** A conversation that cannot be read is still listed. */
function* messagesOrNone(folder: string): Steps<Message[]> {
  try {
    return yield* readMessages(folder);
  } catch {
    return [];
  }
}

function* describe(places: Places, id: string, modified: number): Steps<Entry> {
  const folder = join(places.logs, id);
  const { name = id, workspace = join(folder, "workspace"), agentPath } = configOf(places, id);
  const log = yield* messagesOrNone(folder);
  const last = log.findLast(isSaid);
  const usage = usageByModel(log);
  const total = (key: keyof ModelUsage): number => [...usage.values()].reduce((sum, used) => sum + used[key], 0);
  return {
    ...{ id, name, workspace, path: join(folder, LOG_FILE) },
    ...{ created: Date.parse(log[0]?.timestamp ?? "") / 1000 || modified, modified, last_updated: modified },
    ...{ messages: log.length, message_count: log.length, branches: 1 + orElse(0, () => branchNames(folder).length) },
    last_message_role: last?.role ?? null,
    last_message_preview: last ? previewOf(last) : null,
    ...{ agent_name: agentPath ? agentOf(places, agentPath).name : null, agent_path: agentPath ?? null },
    ...{ agent_avatar: null, agent_urls: null },
    model: log.findLast(({ metadata }) => metadata?.model)?.metadata?.model ?? null,
    models_usage: Object.fromEntries(usage),
    total_cost: total("cost"),
    total_input_tokens: total("input_tokens"),
    total_output_tokens: total("output_tokens"),
    total_cache_read_tokens: total("cache_read_tokens"),
  };
}

function usageByModel(log: Message[]): Map<string, ModelUsage> {
  const totals = new Map<string, ModelUsage>();
  for (const { metadata: { model, usage = {}, cost = 0 } = {} } of log) {
    if (!model) continue;
    const sum = totals.get(model) ?? { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cost: 0 };
    for (const key of ["input_tokens", "output_tokens", "cache_read_tokens"] as const) sum[key] += usage[key] ?? 0;
    sum.cost += cost;
    totals.set(model, sum);
  }
  return totals;
}

function configOf(places: Places, id: string): Partial<ChatConfig> {
  return orElse<Partial<ChatConfig>>({}, () => readChatConfig(places, join(places.logs, id)));
}

/** In the order of `listIds`: by time, and then by name, both falling. */
function comesAfter(cursor: string, modified: number, id: string): boolean {
  const time = Number.parseFloat(cursor);
  return modified < time || (modified === time && id < cursor.slice(cursor.indexOf("|") + 1));
}
