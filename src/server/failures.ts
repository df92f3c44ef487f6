import type { ContentfulStatusCode } from "hono/utils/http-status";
import { isRefusal, messageOf, type RefusalKind } from "../protocol/refusal.ts";
import type { Exchange } from "./context.ts";

const STATUSES: Record<RefusalKind, ContentfulStatusCode> = {
  invalid: 400,
  denied: 401,
  missing: 404,
  conflict: 409,
  locked: 409,
  tooLarge: 413,
  storage: 500,
  unavailable: 503,
};

/** A refusal that only HTTP has a status for, or whose body has more fields than `error`. */
export class HttpFailure extends Error {
  readonly status: ContentfulStatusCode;
  readonly fields: Record<string, string>;

  constructor(status: ContentfulStatusCode, message: string, fields: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

export function answerFailure(error: unknown, c: Exchange): Response {
  if (error instanceof HttpFailure) return c.json({ error: error.message, ...error.fields }, error.status);
  if (isRefusal(error)) return c.json({ error: error.message }, STATUSES[error.kind]);
  console.error(error);
  return c.json({ error: messageOf(error) }, 500);
}
