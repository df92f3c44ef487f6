import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { canonical } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import type { ConversationSummary } from "../protocol/listing.ts";
import type { Message } from "../protocol/message.ts";
import { type ChatConfig, readChatConfig } from "./chat-config.ts";
import { faultOfId, LOG_FILE } from "./ids.ts";
import { parseLog, readLog } from "./read.ts";

export interface ListOptions {
  /** Text in the name, the title or the last words; with `searchContent`, in any message that shows. */
  query?: string;
  searchContent?: boolean;
  workspace?: string;
  limit?: number;
  /** Only those whose config can be read, so that they open. */
  sound?: boolean;
}

const UNLISTED = /^(tmp|test-)|gptme-evals-/;
const PREVIEW_LENGTH = 100;

/** Newest first. Only as many are read as it takes to fill the limit, and a broken one never breaks the list. */
export function listConversations(
  places: Places,
  { query, searchContent, workspace, sound, limit = Number.POSITIVE_INFINITY }: ListOptions,
): ConversationSummary[] {
  const sought = query?.toLowerCase() ?? "";
  const holds = (text: string | null): boolean => text?.toLowerCase().includes(sought) ?? false;
  const here = workspace && canonical(workspace);
  const found: ConversationSummary[] = [];
  for (const { id, modified } of listIds(places)) {
    if (found.length >= limit) break;
    const folder = join(places.logs, id);
    const config = orElse<Partial<ChatConfig>>({}, () => readChatConfig(places, folder));
    if (sound && !config.env) continue;
    if (here && (!config.workspace || canonical(config.workspace) !== here)) continue;
    const last = orElse(undefined, () => lastSaid(folder));
    const summary = {
      id,
      modified,
      title: config.name ?? null,
      workspace: config.workspace ?? null,
      model: config.model ?? null,
      preview: last ? previewOf(last) : null,
    };
    const inContent = (): boolean =>
      orElse(false, () => readLog(folder).messages.some(({ content, hide }) => !hide && holds(content)));
    if ([id, summary.title, summary.preview].some(holds) || (searchContent && inContent())) found.push(summary);
  }
  return found;
}

export function listIds({ logs }: Places): { id: string; modified: number }[] {
  return (existsSync(logs) ? readdirSync(logs) : [])
    .filter((id) => !UNLISTED.test(id) && !faultOfId(id))
    .flatMap((id) => {
      const stat = orElse(null, () => statSync(join(logs, id, LOG_FILE)));
      return stat?.isFile() ? [{ id, modified: stat.mtimeMs }] : [];
    })
    .sort((a, b) => b.modified - a.modified || (a.id < b.id ? 1 : -1));
}

export function isSaid({ role, hide }: Message): boolean {
  return !hide && (role === "user" || role === "assistant");
}

export function previewOf({ content }: Message): string {
  const answer = content.startsWith("<think>")
    ? content.slice(content.indexOf("</think>") + "</think>".length)
    : content;
  return [
    ...answer
      .slice(0, 4 * PREVIEW_LENGTH)
      .trim()
      .replace(/\s+/g, " "),
  ]
    .slice(0, PREVIEW_LENGTH)
    .join("");
}

export function orElse<Value>(fallback: Value, read: () => Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

/** Reads the log from its end, further each time, until a prompt or a reply turns up. */
function lastSaid(folder: string): Message | undefined {
  const file = join(folder, LOG_FILE);
  const { size } = statSync(file);
  const descriptor = openSync(file, "r");
  try {
    for (let length = 8192; ; length *= 8) {
      const tail = Buffer.allocUnsafe(Math.min(length, size));
      const read = readSync(descriptor, tail, 0, tail.length, size - tail.length);
      const last = parseLog(tail.subarray(0, read)).messages.findLast(isSaid);
      if (last || length >= size) return last;
    }
  } finally {
    closeSync(descriptor);
  }
}
