import type { Environment } from "./places.ts";

export type Lookup = (name: string) => string | undefined;

/**
 * gptme's order: `GPTME_X` and `X` in the environment, then in each `[env]` table. An empty value counts as unset,
 * except for the allowed hosts, where it allows none.
 */
export function settingLookup(env: Environment, ...tables: Record<string, string>[]): Lookup {
  // Each read of the process's own environment is a slow call.
  const all = [{ ...env }, ...tables];
  return (name) =>
    all
      .flatMap((table) => [table[`GPTME_${name}`], table[name]])
      .find((value) => value || (value === "" && name === "ALLOW_HOSTS"));
}
