import * as z from "zod/mini";
import { Refusal } from "../protocol/refusal.ts";
import { isTable, type Table } from "./toml.ts";

export const text = z.optional(z.string());
export const texts = z.optional(z.array(z.string()));
export const flag = z.optional(z.boolean());
export const number = z.optional(z.number());

/** One of some words, in any letter case. */
export const oneOf = <Word extends string>(words: readonly Word[]): z.ZodMiniOptional<z.ZodMiniType<Word>> =>
  z.optional(
    z.pipe(
      z.transform((value) => (typeof value === "string" ? value.toLowerCase() : value)),
      z.enum(words),
    ),
  );

/** An `[env]` table as strings. A list is joined with commas; a sub-table is no setting, and is passed over. */
export const envTable = z.pipe(
  z.optional(z.record(z.string(), z.unknown())),
  z.transform((table = {}): Record<string, string> => {
    const settings = Object.entries(table).filter(([, value]) => !isTable(value));
    return Object.fromEntries(settings.map(([name, value]) => [name, `${value}`]));
  }),
);

const EXPECTED: Record<string, string> = {
  string: "a string in quotes",
  number: "a number",
  boolean: "true or false",
  array: "a list in brackets",
  object: "a table",
  record: "a table",
};

/** Checks a config's values. Unknown keys are passed over; a wrong value is named with its file and key. */
export function checked<Schema extends z.ZodMiniType>(schema: Schema, value: unknown, file: string): z.output<Schema> {
  const result = z.safeParse(schema, value);
  if (result.success) return result.data;
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  throw new Refusal("invalid", `${file}: ${issue.path.join(".")} must be ${expectation(issue)}.`);
}

/** A local file over its shared one. Lists of named things, such as providers, are merged by name. */
export function overlay(base: Table, over: Table): Table {
  const merged = { ...base };
  for (const [key, value] of Object.entries(over)) {
    const old = base[key];
    if (isTable(old) && isTable(value)) merged[key] = overlay(old, value);
    else if (isNamedList(old) && isNamedList(value)) merged[key] = overlayNamed(old, value);
    else merged[key] = value;
  }
  return merged;
}

function expectation(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_type") return EXPECTED[issue.expected] ?? issue.expected;
  if (issue.code === "invalid_value") return `one of ${issue.values.join(", ")}`;
  if (issue.code === "unrecognized_keys") return `without the unknown key ${issue.keys[0]}`;
  if (issue.code === "too_big") return `no longer than ${issue.maximum}`;
  if (issue.code === "invalid_union")
    return issue.errors.flatMap((issues) => issues.slice(0, 1).map(expectation)).join(" or ");
  return issue.code === "too_small" ? `above ${issue.minimum}` : "of another form";
}

function isNamedList(value: unknown): value is Table[] {
  return Array.isArray(value) && value.every((item) => isTable(item) && "name" in item);
}

function overlayNamed(base: Table[], over: Table[]): Table[] {
  const byName = new Map(base.map((item) => [item.name, item]));
  for (const item of over) byName.set(item.name, overlay(byName.get(item.name) ?? {}, item));
  return [...byName.values()];
}
