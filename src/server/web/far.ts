import type { Hono, MiddlewareHandler } from "hono";
import * as z from "zod/mini";
import { FollowingHosts } from "../../client/machines.ts";
import { checkMachineName } from "../../protocol/machines.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { webRoutes } from "../../protocol/web.ts";
import type { Exchange, HttpEnv, Services } from "../context.ts";
import { readBody } from "../input.ts";

const orderBody = z.object({
  move: z.string(),
  machine: z.nullable(z.string()),
  folder: z.optional(z.string()),
  yes: z.boolean(),
});

/** The hosts of the machine that a request's `?on=` names, or of this one. */
export function hostsFor(c: Exchange, { machines, hosts }: Pick<Services, "machines" | "hosts">): FollowingHosts {
  const on = c.req.query("on");
  return new FollowingHosts(machines, hosts, on ? checkMachineName(on) : null);
}

/** A page has no ssh, so the server's stands in. */
export function addFarRoutes(app: Hono<HttpEnv>, services: Services, signedIn: MiddlewareHandler<HttpEnv>): void {
  const conversation = `${webRoutes.conversations}/:id`;

  app.get(`${conversation}/host`, signedIn, async (c) => {
    const only = c.req.param("id") ?? "";
    const [host] = await hostsFor(c, services).list({ only });
    if (!host) throw new Refusal("missing", `${only} is not live there.`);
    return c.json({ pid: host.pid });
  });

  app.post(`${conversation}/move`, signedIn, async (c) => {
    const order = await readBody(c, orderBody);
    const { Mover } = await import("../../client/mover.ts");
    const mover = await Mover.open(hostsFor(c, services), c.req.param("id") ?? "", order, { announces: true });
    mover.run().catch(() => {});
    return c.json({}, 202);
  });
}
