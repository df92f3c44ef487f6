import { ALWAYS_ASKS } from "../grant.ts";
import type { PreparedCall } from "../tool.ts";
import { type Bounds, provenReaders } from "./harmless.ts";
import { plainScript } from "./plain.ts";
import { hasPrefix, prefixOf } from "./prefix.ts";
import type { ShellSession } from "./session.ts";

export type Clearance = Pick<PreparedCall, "harmless" | "grant" | "isCoveredBy">;

/** Whether a command needs approval, and which grants would stand in for it. */
export async function clearanceOf(command: string, shell: ShellSession, bounds: Bounds): Promise<Clearance> {
  const { parse } = await import("unbash");
  const script = plainScript(command, parse);
  const readers = script && (await provenReaders(script, shell, bounds));
  if (!script || !readers) return { harmless: false, ...ALWAYS_ASKS };
  if (readers.length === script.commands.length) return { harmless: true, ...ALWAYS_ASKS };

  // A granted command may change what a path leads to, so beside one only a filter of its output goes free.
  const open = script.commands.filter((each) => !(each.piped && readers.includes(each)));
  const [prefix, ...others] = new Set(open.map(prefixOf));
  return {
    harmless: false,
    grant: prefix && others.length === 0 ? { tool: "shell", prefix } : null,
    isCoveredBy: (grants) =>
      open.every((each) => grants.some(({ tool, prefix }) => tool === "shell" && prefix && hasPrefix(each, prefix))),
  };
}
