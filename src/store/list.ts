import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { canonical } from "../config/paths.ts";
import { abbreviateHome, type Places } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { inProject } from "../config/worktree.ts";
import { ancestorsOf, type Nested, nested } from "../protocol/families.ts";
import { type ConversationSummary, gistOf } from "../protocol/listing.ts";
import { nameOf } from "../protocol/machines.ts";
import type { Message } from "../protocol/message.ts";
import { isUnfinished } from "../protocol/transcript.ts";
import { type ChatConfig, readChatConfig } from "./chat-config.ts";
import { readDeparture } from "./departure.ts";
import { faultOfId, LOG_FILE } from "./ids.ts";
import { parentFinder } from "./parents.ts";
import { logHolds } from "./pieces.ts";
import { type ParsedLog, parseLog } from "./read.ts";
import { SAVED_FILE } from "./saved.ts";
import { atOnce, type Steps } from "./steps.ts";

export interface ListOptions {
  /** Text in the name, the title, the workspace or the last words; with `searchContent`, in any message that shows. */
  query?: string;
  searchContent?: boolean;
  workspace?: string;
  limit?: number;
  /** Only those whose config can be read, so that they open. */
  sound?: boolean;
  /** `false` leaves subagents out. */
  subagents?: boolean;
  /** Which of the blank ones to list: those with no title, and nothing said or typed. By default, none. */
  listsBlank?(id: string): boolean;
}

interface Stored {
  id: string;
  modified: number;
}

/** A fork that is still being copied, and the runs of gptme's evaluations. */
const NOT_THE_USERS = /^tmp-fork-\w{6}$|gptme-evals-/;
const UNLISTED_BY_GPTME = /^(tmp|test-)/;
const PREVIEW_LENGTH = 100;

/**
 * Newest first, with subagents beneath their parent, which is as new as they are. Only as many are read as it takes to
 * fill the limit, and a broken one never breaks the list.
 */
export function listConversations(places: Places, options: ListOptions): Nested<ConversationSummary>[] {
  return atOnce(listingSteps(places, options));
}

export function* listingSteps(
  places: Places,
  {
    query = "",
    searchContent,
    workspace,
    sound,
    subagents = true,
    listsBlank,
    limit = Number.POSITIVE_INFINITY,
  }: ListOptions,
): Steps<Nested<ConversationSummary>[]> {
  const sought = query.toLowerCase();
  const holds = (text: string | null): boolean => text?.toLowerCase().includes(sought) ?? false;
  // Nearly all workspaces share their parents' names, so those count only for a query that is a path.
  const namesOf = (path: string): string[] =>
    sought.includes("/") ? [path, abbreviateHome(path, places.home)] : [basename(path)];
  const here = workspace && canonical(workspace);
  const parentOf = parentFinder(places);
  function* matching(stored: Stored, evenIfBlank: boolean): Steps<ConversationSummary | null> {
    yield;
    const { id } = stored;
    const folder = join(places.logs, id);
    const config = configOf(places, id);
    if (sound && !config.env) return null;
    const { workspace } = config;
    if (here && !(workspace && [workspace, inProject(places, workspace)].map(canonical).includes(here))) return null;
    if (!subagents && parentOf(id) !== undefined) return null;
    const end = orElse(null, () => readEnd(folder));
    const summary = summarize(folder, stored, config, end);
    const isBlank = summary.preview === null && summary.title === null && end?.damaged.length === 0;
    if (isBlank && !evenIfBlank && !listsBlank?.(id) && !hasUnsentText(folder)) return null;
    const words = [id, summary.title, summary.preview, ...(config.workspace ? namesOf(config.workspace) : [])];
    const isMatch = words.some(holds) || (searchContent && (yield* logHolds(folder, sought)));
    return isMatch ? { ...summary, parent: parentOf(id) } : null;
  }
  const found = new Map<string, ConversationSummary>();
  const triedAsParent = new Set<string>();
  for (const stored of storedIds(places)) {
    if (found.size >= limit) break;
    const summary = !found.has(stored.id) && (yield* matching(stored, false));
    if (!summary) continue;
    found.set(summary.id, summary);
    // A parent writes nothing while its subagents work, so it may be older than all that fill the limit.
    const untried = ancestorsOf(summary.id, parentOf).filter((id) => !found.has(id) && !triedAsParent.has(id));
    for (const ancestor of withLogs(places, untried)) {
      triedAsParent.add(ancestor.id);
      const listed = yield* matching(ancestor, true);
      if (listed) found.set(listed.id, listed);
    }
  }
  return nested([...found.values()]).slice(0, limit);
}

/** Those of these conversations that exist. */
export function summariesOf(places: Places, ids: string[]): ConversationSummary[] {
  const parentOf = parentFinder(places);
  return withLogs(places, ids).map((stored) => {
    const folder = join(places.logs, stored.id);
    const end = orElse(null, () => readEnd(folder));
    return { ...summarize(folder, stored, configOf(places, stored.id), end), parent: parentOf(stored.id) };
  });
}

/** A conversation's subagents and theirs, each before its parent. */
export function subagentsOf(places: Places, id: string): string[] {
  const parentOf = parentFinder(places);
  const family = storedIds(places).filter((other) => ancestorsOf(other.id, parentOf).includes(id));
  return nested(family.map((member) => ({ id: member.id, parent: parentOf(member.id) })))
    .map((member) => member.id)
    .reverse();
}

/** The conversations that have one of these titles, in any case and spacing. */
export function idsWithTitle(places: Places, titles: string[]): string[] {
  const plain = (title: string): string => title.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  const sought = titles.map(plain).filter(Boolean);
  return storedIds(places).flatMap(({ id }) => (sought.includes(plain(configOf(places, id).name ?? "")) ? [id] : []));
}

/** Every conversation of the user's, newest first. */
export function storedIds(places: Places): Stored[] {
  const names = existsSync(places.logs) ? readdirSync(places.logs) : [];
  return withLogs(
    places,
    names.filter((id) => !NOT_THE_USERS.test(id)),
  );
}

/** The conversations that gptme lists, newest first. */
export function listIds(places: Places): Stored[] {
  return storedIds(places).filter(({ id }) => !UNLISTED_BY_GPTME.test(id));
}

/** Empty if the config cannot be read. */
export function configOf(places: Places, id: string): Partial<ChatConfig> {
  return orElse<Partial<ChatConfig>>({}, () => readChatConfig(places, join(places.logs, id)));
}

export function isSaid({ role, hide }: Message): boolean {
  return !hide && (role === "user" || role === "assistant");
}

/** gptme's preview, for its API. It keeps calls as they are written. */
export function previewOf({ content }: Message): string {
  const start = content.startsWith("<think>") ? content.indexOf("</think>") + "</think>".length : 0;
  return oneLine(content.slice(start));
}

export function orElse<Value>(fallback: Value, read: () => Value): Value {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function withLogs({ logs }: Places, ids: string[]): Stored[] {
  return ids
    .filter((id) => !faultOfId(id))
    .flatMap((id) => {
      const stat = orElse(null, () => statSync(join(logs, id, LOG_FILE)));
      return stat?.isFile() ? [{ id, modified: stat.mtimeMs }] : [];
    })
    .sort((a, b) => b.modified - a.modified || (a.id < b.id ? 1 : -1));
}

function summarize(
  folder: string,
  stored: Stored,
  config: Partial<ChatConfig>,
  end: ParsedLog | null,
): ConversationSummary {
  const departure = orElse(null, () => readDeparture(folder));
  const messages = end?.messages ?? [];
  const last = messages.findLast(isSaid);
  return {
    ...stored,
    title: config.name ?? null,
    workspace: config.workspace ?? null,
    model: config.model ?? null,
    preview: last ? orElse("", () => oneLine(gistOf(last, config))) : null,
    unfinished: !departure && isUnfinished(messages),
    movedTo: departure ? nameOf(departure.to) : undefined,
  };
}

function oneLine(text: string): string {
  const start = text
    .slice(0, 4 * PREVIEW_LENGTH)
    .trim()
    .replace(/\s+/g, " ");
  return [...start].slice(0, PREVIEW_LENGTH).join("");
}

function hasUnsentText(folder: string): boolean {
  return orElse(false, () => {
    const { draft, queue } = JSON.parse(new TextDecoder().decode(readBytes(join(folder, SAVED_FILE))));
    return Boolean(draft?.trim() || queue?.length);
  });
}

/** Reads the log from its end, further each time, until a prompt or a reply turns up. */
export function readEnd(folder: string): ParsedLog {
  const file = join(folder, LOG_FILE);
  const { size } = statSync(file);
  const descriptor = openSync(file, "r");
  try {
    for (let length = 8192; ; length *= 8) {
      const tail = Buffer.allocUnsafe(Math.min(length, size));
      const read = readSync(descriptor, tail, 0, tail.length, size - tail.length);
      const end = parseLog(tail.subarray(0, read));
      if (end.messages.some(isSaid) || length >= size) return end;
    }
  } finally {
    closeSync(descriptor);
  }
}
