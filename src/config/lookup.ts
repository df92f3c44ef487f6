import type { Environment } from "./places.ts";

export type Lookup = (name: string) => string | undefined;

/**
 * gptme's order: `GPTME_X` and `X` in the environment, then in each `[env]` table. An empty value counts as unset,
 * except for the allowed hosts, where it allows none.
 */
export function settingLookup(env: Environment, ...tables: Record<string, string>[]): Lookup {
  // Each read of the process's own environment is a slow call.
  const all = [{ ...env }, ...tables];
  return (name) => {
    for (const table of all) {
      for (const value of [table[`GPTME_${name}`], table[name]]) {
        if (value || (value === "" && name === "ALLOW_HOSTS")) return value;
      }
    }
    return undefined;
  };
}
