import type * as z from "zod/mini";
import type { Exchange, Services } from "../context.ts";
import type { Feeds } from "./feeds.ts";
import type { Sessions } from "./sessions.ts";
import type { WrittenLogs } from "./written-logs.ts";

export const CONVERSATION = "/api/v2/conversations/:id";

export interface Api extends Services {
  sessions: Sessions;
  feeds: Feeds;
  logs: WrittenLogs;
}

/** All that there is to know about a route. Its schemas check requests, and make the OpenAPI document. */
export interface Route<Query = unknown, Body = unknown> {
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  path: string;
  summary: string;
  /** The route needs no token. */
  open?: boolean;
  /** The reply has an ETag, and may be a 304. */
  tagged?: boolean;
  /** The media type of its reply, if that is not JSON. */
  produces?: string;
  query?: z.ZodMiniType<Query>;
  body?: z.ZodMiniType<Body>;
  /** What the handler returns is sent as JSON, unless it is a `Response`. */
  handle(api: Api, request: { c: Exchange; query: Query; body: Body }): unknown;
}

/** Ties a handler's types to its schemas. */
export function route<Query, Body>(spec: Route<Query, Body>): Route {
  return spec;
}
