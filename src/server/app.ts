import type { Server } from "node:http";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import { WebSocketServer } from "ws";
import { limits } from "../protocol/limits.ts";
import { visible } from "../protocol/visible.ts";
import { SOCKET_PROTOCOL } from "../protocol/web.ts";
import type { HttpEnv, Services } from "./context.ts";
import { answerFailure } from "./failures.ts";
import { type Admission, admit, protectiveHeaders } from "./guards.ts";
import { addApi } from "./v2/api.ts";
import { addWebFiles } from "./web/files.ts";
import { addWebRoutes } from "./web/routes.ts";

/** A WebSocket's handshake passes through the same guards as any other request. */
export function createHttpServer(services: Services, admission: Admission, verbose: boolean): Server {
  const app = new Hono<HttpEnv>();
  if (verbose) app.use(logRequest);
  app.use(protectiveHeaders, admit(admission));
  addApi(app, services);
  addWebRoutes(app, services);
  addWebFiles(app, join(services.site.programs, "web"));
  app.notFound((c) => c.json({ error: `Segue has no route ${c.req.method} ${c.req.path}.` }, 404));
  app.onError(answerFailure);

  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: limits.frame,
    handleProtocols: (offered) => offered.has(SOCKET_PROTOCOL) && SOCKET_PROTOCOL,
  });
  return createAdaptorServer({ fetch: app.fetch, websocket: { server: sockets } }) as Server;
}

/** The query is left out, since it may hold the token. */
const logRequest: MiddlewareHandler<HttpEnv> = async (c, next) => {
  await next();
  console.error(`${c.req.method} ${visible(c.req.path).replaceAll("\n", "\\n")} ${c.res.status}`);
};
