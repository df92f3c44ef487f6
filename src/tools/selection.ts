import { Refusal } from "../protocol/refusal.ts";
import { BUILTIN_TOOLS } from "./builtin.ts";
import type { Tool } from "./tool.ts";
import type { Toolbox } from "./toolbox.ts";

/** Stands for every configured MCP server. gptme has a tool of this name, so it loads a saved list that holds it. */
const ALL_SERVERS = "mcp";

export const DEFAULT_TOOLS: string[] = [...BUILTIN_TOOLS.map(({ name }) => name), ALL_SERVERS];

const DEFAULT = "default";
const PRESETS = new Map<string, string[]>([
  ["all", DEFAULT_TOOLS],
  ["none", []],
  ["read-only", ["read"]],
]);

/** Tools of gptme's whose work needs none here: a run ends at the first reply with no call, and lessons come by themselves. */
const NEEDLESS = ["complete", "lessons"];

const GPTME_ONLY = (
  "autocommit autocompact chats choice clarify computer convert elicit form gh hashline_edit lessons memory " +
  "morph patch_anchored patch_many precommit progress rag recall request_tool_change restart screenshot " +
  "vent view_anchored vision watch"
).split(" ");

/**
 * Applies the values of `-t`: `a,b` replaces the current list, `+a,b` adds to it and `-a,b` takes from it.
 * `default` stands for `defaults`, the tools of a conversation that has no list.
 */
export function selectTools(
  values: string[],
  current: string[],
  mcpServers: string[],
  defaults = DEFAULT_TOOLS,
): string[] {
  const known = [...mcpServers, ...DEFAULT_TOOLS, ...PRESETS.keys(), "default"];
  const spelled = (name: string): string =>
    known.includes(name) ? name : (known.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name);
  const items = values.flatMap(signedItems).map(({ sign, name }) => ({ sign, name: spelled(name) }));
  if (items.length === 0) throw new Refusal("invalid", 'No tool is named. For no tools, write "none".');
  if (items.length > 1 && items.some(({ name }) => name === "none")) {
    throw new Refusal("invalid", '"none" cannot be combined with other tools.');
  }
  const selected = new Set(items.some(({ sign }) => sign === "") ? [] : current);
  const named = (name: string): string[] =>
    name === DEFAULT ? defaults : current.includes(name) ? [name] : entriesFor(name, mcpServers);
  for (const { sign, name } of items) {
    if (sign !== "-") for (const entry of named(name)) selected.add(entry);
    else if (!GPTME_ONLY.includes(name)) for (const entry of named(name)) remove(selected, entry, mcpServers);
    else selected.delete(name);
  }
  return [...selected];
}

/** What a new list turns on and off, in words; empty if that is nothing that Segue has. */
export function describeToolChange(before: string[], after: string[]): string {
  const [old, now] = [usable(before), usable(after)];
  const sides = { on: now.filter((name) => !old.includes(name)), off: old.filter((name) => !now.includes(name)) };
  return Object.entries(sides)
    .flatMap(([side, names]) => (names.length > 0 ? [`${side}: ${names.join(", ")}`] : []))
    .join("; ");
}

export function offeredTools(
  selected: string[],
  toolbox: Pick<Toolbox, "builtin" | "mcp">,
): { tools: Tool[]; lacking: string[] } {
  const entries = expanded(selected);
  const served = toolbox.mcp.filter(({ server, remoteName }) =>
    [ALL_SERVERS, `${server}.*`, `${server}.${remoteName}`].some((entry) => entries.has(entry)),
  );
  return {
    tools: [...toolbox.builtin.filter(({ name }) => entries.has(name)), ...served],
    lacking: [...entries].filter((name) => !NEEDLESS.includes(name) && !isUsable(name)),
  };
}

export function expanded(selected: string[]): Set<string> {
  return new Set(selected.flatMap((name) => PRESETS.get(name) ?? name));
}

function usable(selected: string[]): string[] {
  return [...expanded(selected)].filter(isUsable).sort();
}

/** A server that is down has its own warning. */
function isUsable(name: string): boolean {
  return DEFAULT_TOOLS.includes(name) || (name.includes(".") && !name.endsWith(".py"));
}

/** A sign holds for the rest of its value, or until the next sign. */
function signedItems(value: string): { sign: string; name: string }[] {
  let sign = "";
  return value
    .split(",")
    .map((item) => item.trim())
    .filter((item) => item !== "")
    .map((item) => {
      sign = item.match(/^[+-]/)?.[0] ?? sign;
      return { sign, name: item.replace(/^[+-]\s*/, "") };
    });
}

function entriesFor(name: string, servers: string[]): string[] {
  const preset = PRESETS.get(name);
  if (preset) return preset;
  if (NEEDLESS.includes(name)) return [];
  if (DEFAULT_TOOLS.includes(name) || servers.some((server) => name.startsWith(`${server}.`))) return [name];
  if (servers.includes(name)) return [`${name}.*`];
  const cause = GPTME_ONLY.includes(name) ? `${name} is a gptme tool that Segue lacks` : `There is no tool "${name}"`;
  const choices = [...DEFAULT_TOOLS, ...servers, DEFAULT, ...PRESETS.keys()];
  throw new Refusal("invalid", `${cause}. Choose from: ${choices.join(", ")}.`);
}

function remove(selected: Set<string>, entry: string, servers: string[]): void {
  const server = servers.find((name) => entry.startsWith(`${name}.`));
  if (server !== undefined && selected.delete(ALL_SERVERS)) for (const name of servers) selected.add(`${name}.*`);
  const whole = `${server}.*`;
  if (entry !== whole && selected.has(whole)) {
    throw new Refusal(
      "invalid",
      `Take out all of ${server} with -${server}, then add the tools to keep: +${server}.NAME.`,
    );
  }
  const prefixes = (entry === ALL_SERVERS ? servers : entry === whole ? [server] : []).map((name) => `${name}.`);
  for (const name of selected) {
    if (name === entry || prefixes.some((prefix) => name.startsWith(prefix))) selected.delete(name);
  }
}
