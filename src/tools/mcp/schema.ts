import type { JSONSchema7, JSONSchema7Definition } from "json-schema";
import { isTable } from "../../config/toml.ts";

const COMBINERS = ["allOf", "anyOf", "oneOf"] as const;
const MOST_BRANCHES = 500;

/** What a schema says of an object's properties. */
interface Shape {
  properties: Map<string, JSONSchema7Definition>;
  required: string[];
}

/**
 * A tool's input as one plain object, since providers refuse a request in which any schema has a choice or a reference
 * at its root. The result allows all that the original does; the server checks the rest.
 */
export function plainSchema(given: JSONSchema7): JSONSchema7 {
  const schema = withBranchesDefined(given);
  const { allOf, anyOf, oneOf, $ref, not: _not, enum: _enum, const: _const, ...rest } = schema;
  if (!(allOf || anyOf || oneOf || $ref)) return { properties: {}, ...rest, type: "object" };

  let room = MOST_BRANCHES;
  const choices: string[] = [];
  const shapeOf = (part: unknown, within: unknown[]): Shape => {
    if (!isTable(part) || within.includes(part) || room-- <= 0) return { properties: new Map(), required: [] };
    const { properties, required, $ref: reference } = part as JSONSchema7;
    const branches = (key: string): Shape[] =>
      [part[key] ?? []].flat().map((branch) => shapeOf(branch, [...within, part]));
    const alternatives = [branches("anyOf"), branches("oneOf")].filter((shapes) => shapes.length > 0);
    for (const shapes of alternatives) choices.push(shapes.map(inWords).join(" or "));
    const own = { properties: new Map(Object.entries(properties ?? {})), required: [required ?? []].flat() };
    const referred = shapeOf(pointedAt(schema, reference), [...within, part]);
    return merged("allOf", [own, referred, ...branches("allOf"), ...alternatives.map((each) => merged("anyOf", each))]);
  };
  const { properties, required } = shapeOf(schema, []);
  const description = [rest.description, ...choices.map((choice) => `Give ${choice}.`)].filter(Boolean).join(" ");
  return {
    ...rest,
    type: "object",
    properties: Object.fromEntries(properties),
    required,
    ...(description && { description }),
  };
}

function merged(combiner: "allOf" | "anyOf", shapes: Shape[]): Shape {
  const variants = new Map<string, Map<string, JSONSchema7Definition>>();
  for (const [name, property] of shapes.flatMap(({ properties }) => [...properties])) {
    variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(property), property));
  }
  const properties = [...variants].map(([name, distinct]): [string, JSONSchema7Definition] => {
    const all = [...distinct.values()];
    return [name, all.length > 1 ? { [combiner]: all } : (all[0] ?? true)];
  });
  const required = [...new Set(shapes.flatMap((shape) => shape.required))].filter(
    (name) => combiner === "allOf" || shapes.every((shape) => shape.required.includes(name)),
  );
  return { properties: new Map(properties), required };
}

function inWords({ properties, required }: Shape): string {
  const named = [...new Set([...required, ...properties.keys()])].map((name) => {
    const property = properties.get(name);
    const value = isTable(property) && "const" in property ? `=${JSON.stringify(property.const)}` : "";
    return `${name}${required.includes(name) ? "" : "?"}${value}`;
  });
  return `{${named.join(", ")}}`;
}

function pointedAt(root: JSONSchema7, reference: unknown): unknown {
  if (typeof reference !== "string" || !reference.startsWith("#/")) return undefined;
  const keys = reference.slice(2).split("/");
  return keys.reduce<unknown>((at, key) => Object(at)[key.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/** A reference into one of the root's branches would be left dangling, so such a branch is copied to `$defs`. */
function withBranchesDefined(schema: JSONSchema7): JSONSchema7 {
  const intoBranch = new RegExp(`^#/(${COMBINERS.join("|")})/(\\d+)`);
  const branches = new Map<string, string>();
  const copy: JSONSchema7 = JSON.parse(JSON.stringify(schema), (key, value) => {
    const [pointer, combiner, index] = (key === "$ref" && typeof value === "string" && intoBranch.exec(value)) || [];
    if (!pointer) return value;
    branches.set(`${combiner}${index}`, pointer);
    return value.replace(pointer, `#/$defs/${combiner}${index}`);
  });
  for (const [name, pointer] of branches) copy.$defs = { ...copy.$defs, [name]: pointedAt(copy, pointer) ?? {} };
  return copy;
}
