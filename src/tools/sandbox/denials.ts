import type { ConfinedMode } from "../../protocol/permissions.ts";

const ASK =
  "If the command must do that, call the shell with `outside: true` or with `# outside` as the first line, which asks the user.";
const PLAN = "Put that step in the plan.";

/** How each kind of denial shows in a command's output. */
const SIGNS: [RegExp, (mode: ConfinedMode) => string][] = [
  [
    /read-only file system|EROFS|(device or resource|resource) busy|EBUSY|operation not permitted/i,
    (mode) =>
      mode === "plan"
        ? "Plan mode blocked a write: only /tmp can be written to."
        : "The sandbox may have blocked a write: only the workspace and /tmp can be written to, and not what runs later outside, such as .git/config, hooks and gptme.toml.",
  ],
  [
    /could not resolve|name resolution|EAI_AGAIN|ENOTFOUND|network is unreachable|ENETUNREACH|connection refused|ECONNREFUSED|(failed|couldn't|cannot|could not) (to )?connect/i,
    () => "The sandbox has no network but the proxy in HTTP_PROXY, and its localhost and sockets are its own.",
  ],
  [
    /permission denied|EACCES|\.(ssh|aws|gnupg|kube|docker)\b|gptme\/|could not read username/i,
    () => "The sandbox hides credentials, Segue's own files and what a deny rule names.",
  ],
];

/** What the model is told when a confined command's output looks like the sandbox's doing. */
export function denialHints(output: string, mode: ConfinedMode, failed: boolean): string[] {
  const signs = failed ? SIGNS : SIGNS.slice(0, 1);
  const causes = signs.filter(([sign]) => sign.test(output)).map(([, cause]) => cause(mode));
  return causes.length > 0 ? [`${causes.join(" ")} ${wayOut(mode)}`] : [];
}

export function wayOut(mode: ConfinedMode): string {
  return mode === "plan" ? PLAN : ASK;
}
