import { basename, join } from "node:path";
import type { Places } from "../../config/places.ts";
import { isTable } from "../../config/toml.ts";
import type { Message, ToolCall } from "../../protocol/message.ts";
import type { Approval } from "../../protocol/state.ts";
import { readChatConfig, readRawChatConfig } from "../../store/chat-config.ts";
import { LOG_FILE } from "../../store/ids.ts";
import { orElse } from "../../store/list.ts";
import { readBranches } from "../../store/read.ts";

export interface PendingTool {
  tool_id: string;
  tooluse: { tool: string; args: string[]; content: string };
  auto_confirm: boolean;
}

export interface WholeLog {
  log: Message[];
  branches: Record<string, Message[]>;
}

/** What Segue keeps in a message for itself is no part of the API. */
export function apiMessage({ metadata: { segue: _, ...metadata } = {}, ...message }: Message): Message {
  return Object.keys(metadata).length > 0 ? { ...message, metadata } : message;
}

export function pendingTool({
  id,
  call,
  editable,
}: Pick<Approval, "id" | "call"> & { editable?: string }): PendingTool {
  return { tool_id: id, tooluse: toolUse(call, editable), auto_confirm: editable === undefined };
}

/** gptme's clients show a call as text. `content` is what an `edit` answer replaces. */
function toolUse(call: ToolCall, editable: string | undefined): PendingTool["tooluse"] {
  const { tool } = call;
  if (call.form === "text") return { tool, args: call.argument ? [call.argument] : [], content: editable ?? call.body };
  const { path, ...rest } = isTable(call.input) ? call.input : {};
  const [only, ...others] = tool === "shell" ? [rest.command] : Object.values(rest);
  const content = typeof only === "string" && others.length === 0 ? only : JSON.stringify(rest);
  return { tool, args: typeof path === "string" ? [path] : [], content: editable ?? content };
}

/** In `log`, as in gptme, a file of the workspace has its relative path. */
export function withShortPaths(places: Places, folder: string): (message: Message) => Message {
  const inside = `${orElse(undefined, () => readChatConfig(places, folder).workspace) ?? folder}/`;
  const short = (file: string): string => (file.startsWith(inside) ? file.slice(inside.length) : file);
  return (message) => (message.files ? { ...message, files: message.files.map(short) } : message);
}

export function wholeLog(places: Places, folder: string, messages: Message[]): WholeLog {
  const main = messages.map(apiMessage);
  const others = Object.entries(readBranches(folder)).map(([name, branch]) => [name, branch.map(apiMessage)]);
  return { log: main.map(withShortPaths(places, folder)), branches: { ...Object.fromEntries(others), main } };
}

export function apiNames(places: Places, folder: string): { id: string; name: string; logfile: string } {
  const id = basename(folder);
  const name = orElse(undefined, () => readChatConfig(places, folder).name) ?? id;
  return { id, name, logfile: join(folder, LOG_FILE) };
}

export function apiConversation(places: Places, folder: string, messages: Message[]): object {
  return { ...apiNames(places, folder), ...wholeLog(places, folder, messages) };
}

/** `config.toml`, with the defaults that gptme's clients count on. */
export function apiConfig(folder: string, tools: string[]): object {
  const raw = readRawChatConfig(folder);
  const table = (key: string): object => (isTable(raw[key]) ? raw[key] : {});
  return {
    chat: { tools, stream: true, interactive: true, ...table("chat") },
    env: table("env"),
    mcp: { enabled: false, auto_start: false, servers: [], ...table("mcp") },
  };
}
