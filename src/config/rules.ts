import { isAbsolute, join } from "node:path";
import * as z from "zod/mini";
import { parseAllowHosts } from "./allow-hosts.ts";
import { picomatch } from "./globs.ts";
import { canonical } from "./paths.ts";
import { expandHome } from "./places.ts";
import { checked } from "./schema.ts";
import { subTable, type Table, updateToml } from "./toml.ts";

const RULE_KINDS = ["commands", "paths", "hosts"] as const;
const EFFECTS = ["deny", "allow"] as const;

/** One entry of `[plugin.segue.allow]` or `[plugin.segue.deny]`. */
export interface Rule {
  effect: (typeof EFFECTS)[number];
  kind: (typeof RULE_KINDS)[number];
  /** As it is written. */
  pattern: string;
  file: string;
}

const MOST_RULES = 500;

const schema = z.lazy(() => {
  const pattern = z.string().check(z.regex(/^\s*\S.{0,999}$/));
  const patterns = z.optional(z.array(pattern).check(z.maxLength(MOST_RULES)));
  // Strict, since a misspelt deny rule must not pass for one that holds.
  const ruleTable = z.optional(z.strictObject({ commands: patterns, paths: patterns, hosts: patterns }));
  return z.object({
    plugin: z.optional(z.object({ segue: z.optional(z.object({ allow: ruleTable, deny: ruleTable })) })),
  });
});

/** A file's rules. Unlike other settings, those of an overlay add to the ones beneath. */
export function rulesIn(table: Table, file: string): Rule[] {
  if (table.plugin === undefined) return [];
  const { plugin } = checked(schema, table, file);
  const rules = EFFECTS.flatMap((effect) =>
    RULE_KINDS.flatMap((kind) =>
      (plugin?.segue?.[effect]?.[kind] ?? []).map((pattern) => ({ effect, kind, pattern, file })),
    ),
  );
  for (const { kind, pattern } of rules) if (kind === "hosts" && pattern !== "*") parseAllowHosts(pattern, file);
  return rules;
}

export function removeRule({ effect, kind, pattern, file }: Rule): void {
  updateToml(file, (table) => {
    const rules = subTable(subTable(subTable(table, "plugin"), "segue"), effect);
    rules[kind] = [rules[kind] ?? []].flat().filter((other) => other !== pattern);
  });
}

export function describeRule({ effect, kind, pattern }: Rule): string {
  return `${effect} ${kind.slice(0, -1)} ${pattern}`;
}

/** Where a path rule applies: the real folder that it starts from, and the glob below that, if it has one. */
export interface PathPattern {
  base: string;
  glob: string;
}

/** As in `.gitignore`, a pattern with no slash but a last one holds at any depth, and a folder stands for all in it. */
export function pathPattern(written: string, root: string, home: string): PathPattern {
  const expanded = expandHome(written.trim(), home);
  const bare = expanded.replace(/(.)\/(\*\*)?$/, "$1");
  const isAnchored = expanded.replace(/\/$/, "").includes("/") || bare === ".";
  const { base, glob } = picomatch().scan(isAnchored ? bare : `**/${bare}`, { unescape: true });
  return { base: canonical(isAbsolute(base) ? base : join(root, base)), glob };
}

export function coversPath({ base, glob }: PathPattern, place: string): boolean {
  const folder = base.endsWith("/") ? base : `${base}/`;
  if (!`${place}/`.startsWith(folder)) return false;
  const options = { dot: true, nocase: process.platform === "darwin" };
  return (
    glob === "" || (place !== base && picomatch().isMatch(place.slice(folder.length), [glob, `${glob}/**`], options))
  );
}

/** The deny rule that names one of these absolute paths, if there is one. */
export function denialOf(
  places: string[],
  rules: Rule[],
  workspace: string,
  home: string,
): { rule: Rule; place: string } | null {
  for (const rule of rules.filter(({ effect, kind }) => effect === "deny" && kind === "paths")) {
    const pattern = pathPattern(rule.pattern, workspace, home);
    const place = places.find((each) => coversPath(pattern, each));
    if (place) return { rule, place };
  }
  return null;
}
