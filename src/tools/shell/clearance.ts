import { ALWAYS_ASKS, type Clearance } from "../grant.ts";
import type { Bounds } from "./harmless.ts";
import { plainScript } from "./plain.ts";
import { hasPrefix, prefixOf } from "./prefix.ts";
import type { ShellSession } from "./session.ts";

/** Whether a command needs approval, and which grants would stand in for it. */
export async function clearanceOf(command: string, shell: ShellSession, bounds: Bounds): Promise<Clearance> {
  const [{ parse }, { findingsOf }] = await Promise.all([import("unbash"), import("./harmless.ts")]);
  const script = plainScript(command, parse);
  const findings = script && (await findingsOf(script, shell, bounds));
  if (!script || !findings || findings.includes("secret")) return { harmless: false, ...ALWAYS_ASKS };
  if (findings.every((finding) => finding === "free")) return { harmless: true, ...ALWAYS_ASKS };

  // A granted command may change what a path leads to, so beside one only filters and plain `echo` go free.
  const open = script.commands.filter(
    ({ piped, exact, words: [name] }, at) => findings[at] !== "free" || !(piped || (name === "echo" && exact)),
  );
  const [prefix, ...others] = new Set(open.map(prefixOf));
  return {
    harmless: false,
    grant: prefix && others.length === 0 ? { tool: "shell", prefix } : null,
    isCoveredBy: (grants) =>
      open.every((each) => grants.some(({ tool, prefix }) => tool === "shell" && prefix && hasPrefix(each, prefix))),
  };
}
