import { Refusal } from "../protocol/refusal.ts";

function valueAt(input: unknown, key: string): unknown {
  if (typeof input !== "object" || input === null || Array.isArray(input)) {
    throw new Refusal("invalid", "The input must be a JSON object.");
  }
  return (input as Record<string, unknown>)[key] ?? undefined;
}

export function textAt(input: unknown, key: string, fallback?: string): string {
  const value = valueAt(input, key) ?? fallback;
  if (typeof value !== "string") throw new Refusal("invalid", `"${key}" must be given, as a string.`);
  return value;
}

/** Models also write numbers as strings, and `null` for what they leave out. */
export function lineNumberAt(input: unknown, key: string): number | undefined {
  const value = valueAt(input, key);
  if (value === undefined || value === "") return undefined;
  if (typeof value === "object" || !/^\d{1,15}$/.test(`${value}`)) {
    throw new Refusal("invalid", `"${key}" must be a line number, counted from 1.`);
  }
  return Math.max(Number(value), 1);
}
