import type { JSONSchema7 } from "json-schema";
import * as z from "zod/mini";
import { Refusal } from "../protocol/refusal.ts";

/** A tool's arguments. */
export type InputSchema = z.ZodMiniObject;

/** Models also write numbers as strings, and an empty string for what they leave out. */
export const optionalWholeNumber = z.pipe(
  z.transform((value) => {
    if (typeof value !== "string") return value;
    return value === "" ? undefined : /^\d+$/.test(value) ? Number(value) : value;
  }),
  z.optional(z.int("a whole number").check(z.minimum(0, "a whole number, not below 0"))),
);

export const optionalFlag = z.pipe(
  z.transform((value) => (typeof value === "string" && /^(true|false|)$/i.test(value) ? /^t/i.test(value) : value)),
  z.optional(z.boolean("true or false")),
);

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

/** The input in the schema's types, or a refusal that names each wrong argument. `null` counts as left out. */
export function parseInput<Schema extends InputSchema>(tool: string, schema: Schema, input: unknown): z.output<Schema> {
  if (typeof input !== "object" || input === null || Array.isArray(input)) {
    throw new Refusal("invalid", "The input must be a JSON object.");
  }
  const given = Object.entries(input).filter(([, value]) => value !== null && value !== undefined);
  const known = Object.keys(schema.shape);
  const unknown = given.flatMap(([name]) => (known.includes(name) ? [] : JSON.stringify(name.slice(0, 80))));
  if (unknown.length > 0) {
    throw new Refusal("invalid", `${tool} has no argument ${unknown.join(", ")}. It takes: ${known.join(", ")}.`);
  }
  const parsed = z.safeParse(schema, Object.fromEntries(given));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map((issue) => {
    const isText = issue.code === "invalid_type" && issue.expected === "string";
    return `"${issue.path.join(".")}" must be ${isText ? "given, as a string" : issue.message}.`;
  });
  throw new Refusal("invalid", faults.join(" "));
}

/** Only the keywords that every provider takes. */
export function jsonSchemaOf(schema: InputSchema): JSONSchema7 {
  const { properties, required } = z.toJSONSchema(schema, {
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { type: "object", properties, required } as JSONSchema7;
}
