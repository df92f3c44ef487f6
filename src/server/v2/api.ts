import type { Hono, MiddlewareHandler } from "hono";
import { etag } from "hono/etag";
import type { HttpEnv, Services } from "../context.ts";
import { fromCookie, fromQuery, requireToken } from "../guards.ts";
import { checked, readBody } from "../input.ts";
import { aboutRoutes } from "./about.ts";
import { conversationRoutes } from "./conversations.ts";
import { Feeds } from "./feeds.ts";
import { listRoutes } from "./list.ts";
import { messageRoutes } from "./messages.ts";
import { describeRoutes } from "./openapi.ts";
import type { Api, Route } from "./route.ts";
import { Sessions } from "./sessions.ts";
import { turnRoutes } from "./turns.ts";
import { WrittenLogs } from "./written-logs.ts";

const routes: Route[] = [
  ...aboutRoutes,
  ...listRoutes,
  ...conversationRoutes,
  ...messageRoutes,
  ...turnRoutes,
  { method: "GET", path: "/api/docs/openapi.json", summary: "This document", open: true, handle: openApiDocument },
];

export function openApiDocument(): object {
  return describeRoutes(routes);
}

/** gptme's HTTP API. It reads from the disk, and makes every change through the conversation's host. */
export function addApi(app: Hono<HttpEnv>, services: Services): void {
  const sessions = new Sessions();
  const feeds = new Feeds(services.site.places, services.hosts, sessions);
  const api: Api = { ...services, sessions, feeds, logs: new WrittenLogs() };
  const signedIn = requireToken(services.credentials, fromCookie, fromQuery);

  for (const route of routes) {
    const { method, path } = route;
    if (!route.open) app.on(method, path, signedIn);
    if (route.tagged) app.on(method, path, revalidated, etag({ weak: true }));
    app.on(method, path, async (c) => {
      const query = route.query && checked(route.query, c.req.query());
      const body = route.body && (await readBody(c, route.body));
      const reply = await route.handle(api, { c, query, body });
      return reply instanceof Response ? reply : c.json(reply as object);
    });
  }
  for (const path of new Set(routes.map((route) => route.path))) {
    const allowed = routes.flatMap((route) => (route.path === path ? [route.method] : [])).join(", ");
    app.all(path, (c) => c.json({ error: `This route takes ${allowed}.` }, 405, { Allow: allowed }));
  }
}

const revalidated: MiddlewareHandler<HttpEnv> = async (c, next) => {
  await next();
  c.header("Cache-Control", "no-cache");
};
