import * as z from "zod/mini";
import { checked, number, texts } from "./schema.ts";
import type { Table } from "./toml.ts";

const TURN_EVENTS = ["before_tool", "after_tool", "turn_end"] as const;
const SESSION_EVENTS = ["session.start", "session.end"] as const;

export type HookEvent = (typeof TURN_EVENTS | typeof SESSION_EVENTS)[number];

/** One entry of `[[plugin.segue.hooks]]`, or of gptme's `[[hooks.scripts]]`. */
export interface Hook {
  on: HookEvent;
  command: string;
  /** Names, in which `*` stands for any text. With no list, every tool. */
  tools?: string[];
  /** In seconds. */
  timeout: number;
  /** The highest runs first. */
  priority: number;
  owner: "user" | "project";
}

const DEFAULT_SECONDS: Record<HookEvent, number> = {
  before_tool: 60,
  after_tool: 60,
  turn_end: 600,
  "session.start": 30,
  "session.end": 30,
};
const MOST_HOOKS = 50;

const schema = z.lazy(() => {
  const command = z.string().check(z.regex(/\S/));
  const secondsUpTo = (most: number): z.ZodMiniNumber<number> => z.number().check(z.positive(), z.maximum(most));
  // Strict, since a misspelt `tools` would run the hook for every call.
  const own = z.strictObject({
    on: z.enum(TURN_EVENTS),
    command,
    tools: texts,
    timeout: z.optional(secondsUpTo(3600)),
  });
  const script = z.object({
    event: z.enum(SESSION_EVENTS),
    command,
    timeout: z.optional(secondsUpTo(300)),
    priority: number,
  });
  return z.object({
    hooks: z.optional(z.object({ scripts: z.optional(z.array(script).check(z.maxLength(MOST_HOOKS))) })),
    plugin: z.optional(
      z.object({ segue: z.optional(z.object({ hooks: z.optional(z.array(own).check(z.maxLength(MOST_HOOKS))) })) }),
    ),
  });
});

/** The hooks of a shared file and its overlay. Segue's add up, as rules do; an overlay's scripts replace those beneath. */
export function hooksIn(owner: Hook["owner"], ...layers: [table: Table, file: string][]): Hook[] {
  const tables = layers
    .filter(([{ hooks, plugin }]) => hooks !== undefined || plugin !== undefined)
    .map(([table, file]) => checked(schema, table, file));
  const scripts = tables.findLast(({ hooks }) => hooks?.scripts)?.hooks?.scripts ?? [];
  return [
    ...tables.flatMap(({ plugin }) => plugin?.segue?.hooks ?? []).map((hook) => ({ ...hook, priority: 0 })),
    ...scripts.map(({ event, priority = 0, ...rest }) => ({ ...rest, on: event, priority })),
  ].map((hook) => ({ ...hook, timeout: hook.timeout ?? DEFAULT_SECONDS[hook.on], owner }));
}

/** Trust is stored as a hash of these words, so other words would ask every user again. */
export function describeHook({ on, tools, command }: Hook): string {
  return `run the ${on} hook${tools ? ` for ${JSON.stringify(tools)}` : ""}: ${command}`;
}

/** The scripts that a hook runs, as against the files that it works on and the programs that a package manager owns. */
export function scriptsOf({ command }: Hook): string[] {
  return command.split(/[;&|()\n]/).flatMap((part) => {
    const [program = "", ...words] = part.split(/[\s"']+/).filter((word) => /^[^-][^=]*$/.test(word));
    const interprets = /(^|\/)((ba|z)?sh|node|python[\d.]*|ruby|perl|source|\.)$/.test(program);
    return [program, ...words.slice(0, interprets ? 1 : 0)].filter((path) => !/^$|(node_modules|venv)\//.test(path));
  });
}
