import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import type { Places } from "../config/places.ts";
import { isTooDeep, tryJson } from "../protocol/json.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { conversationExists, folderOf } from "../store/ids.ts";
import type { Exchange } from "./context.ts";
import { HttpFailure } from "./failures.ts";

/** The conversation that a route's `:id` names. */
export interface Named {
  id: string;
  folder: string;
}

/** A whole number in an address. */
export const wholeNumber = (least: number): z.ZodMiniType<number, string> =>
  z.pipe(
    z.string().check(z.regex(least > 0 ? /^[1-9]\d{0,14}$/ : /^\d{1,15}$/, `expected a whole number from ${least}`)),
    z.transform(Number),
  );

export function existingConversation(c: Exchange, places: Places): Named {
  const id = c.req.param("id") ?? "";
  if (!conversationExists(places, id)) throw new Refusal("missing", `Conversation not found: ${id}`);
  return { id, folder: folderOf(places, id) };
}

export function checked<Value>(schema: z.ZodMiniType<Value>, value: unknown): Value {
  const parsed = z.safeParse(schema, value, { error: english().localeError });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const message = `${issue?.path.join(".") || "The body"}: ${issue?.message}`;
  throw new HttpFailure(400, message, { message });
}

/** An empty body is an empty object. Reading stops at the limit. */
export async function readBody<Value>(
  c: Exchange,
  schema: z.ZodMiniType<Value>,
  limit: number = limits.frame,
): Promise<Value> {
  refuseOver(limit, Number(c.req.header("content-length") ?? 0), "The request");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    refuseOver(limit, size, "The request");
    chunks.push(chunk);
  }
  const value = size === 0 ? {} : tryJson(decode(Buffer.concat(chunks)));
  if (value === undefined) throw new Refusal("invalid", "The body is not JSON.");
  if (isTooDeep(value)) throw new Refusal("invalid", `The body is nested over ${limits.nesting} levels deep.`);
  return checked(schema, value);
}

function decode(bytes: Buffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Refusal("invalid", "The body is not UTF-8 text.");
  }
}
