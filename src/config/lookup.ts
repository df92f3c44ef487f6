import type { Environment } from "./places.ts";

export type Lookup = (name: string) => string | undefined;

/** gptme's order: `GPTME_X` and `X` in the environment, then in each `[env]` table. */
export function settingLookup(env: Environment, ...tables: Record<string, string>[]): Lookup {
  return (name) =>
    [env, ...tables].map((table) => table[`GPTME_${name}`] ?? table[name]).find((value) => value !== undefined);
}
