import { resolve } from "node:path";
import { parseAllowHosts } from "../config/allow-hosts.ts";
import { expandHome } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { TerminalKind } from "../protocol/views.ts";
import { type Flags, flagSpec, ViewFlag } from "./flags.ts";

export interface CommandLine {
  flags: Flags;
  prompts: string[];
}

/** Throws commander's error for a wrong flag, and for `--help`, having printed what there is to say. */
export function readCommandLine(kind: TerminalKind, argv: string[]): CommandLine {
  const spec = flagSpec(kind).parse(argv, { from: "user" });
  return { flags: spec.opts<Flags>(), prompts: chain(spec.args) };
}

/**
 * The command line that opens a conversation in `target`, for a view that was started as `source` with `argv`.
 * The line has the view's flags that both specs know. Settings are saved with the conversation, and prompts were sent.
 */
export function commandLineFor(
  target: TerminalKind,
  conversation: string,
  source: TerminalKind,
  argv: string[],
): string[] {
  const given = flagSpec(source).parse(argv, { from: "user" });
  const carried = flagSpec(target).options.filter(
    (option) => option instanceof ViewFlag && given.getOptionValue(option.attributeName()),
  );
  return [`--name=${conversation}`, ...carried.map(({ long }) => `${long}`)];
}

/** What the flags change in the conversation. */
export function settingsFrom(flags: Flags, site: Site, isScript: boolean): SettingsChange {
  const { model, effort, stream, tools, toolFormat, system, workspace, agentPath, allowHosts } = flags;
  const absolute = (path: string): string => resolve(site.cwd, expandHome(path, site.places.home));
  return {
    model,
    effort,
    stream,
    tools,
    toolFormat,
    system,
    workspace: workspace === undefined || workspace === "@log" ? workspace : absolute(workspace),
    agentPath: agentPath === undefined ? undefined : absolute(agentPath),
    allowHosts: allowHosts === undefined ? undefined : parseAllowHosts(allowHosts),
    // A script's mode and budget are for its own turns.
    approvalMode: isScript ? undefined : (flags.approvals ?? (flags.confirm === false ? "auto" : undefined)),
    maxCost: isScript ? undefined : flags.maxCost,
  };
}

/** Splits at each lone "-". Neighbouring arguments join with a blank line, as in gptme. */
function chain(words: string[]): string[] {
  const groups: string[][] = [[]];
  for (const word of words) {
    if (word === "-") groups.push([]);
    else groups.at(-1)?.push(word);
  }
  return groups.map((group) => group.join("\n\n")).filter((prompt) => prompt.trim() !== "");
}
