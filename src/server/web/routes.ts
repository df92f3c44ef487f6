import { resolve } from "node:path";
import { upgradeWebSocket } from "@hono/node-server";
import type { Hono } from "hono";
import type { WebSocket } from "ws";
import * as z from "zod/mini";
import { readAttachment } from "../../client/attachment.ts";
import { openLink } from "../../client/open.ts";
import { expandHome } from "../../config/places.ts";
import { DIAL_MODES } from "../../protocol/link.ts";
import type { ConversationSummary, ListedConversation } from "../../protocol/listing.ts";
import { commandName } from "../../protocol/outcome.ts";
import { pageOf, restingState } from "../../protocol/state.ts";
import { todosIn } from "../../protocol/todos/log.ts";
import { type WebDefaults, type WebListing, webRoutes } from "../../protocol/web.ts";
import { imageMediaType } from "../../store/attachments.ts";
import { generateId } from "../../store/ids.ts";
import { listingSteps, summariesOf } from "../../store/list.ts";
import { readMessages } from "../../store/pieces.ts";
import { inSlices } from "../../store/steps.ts";
import type { HttpEnv, Services } from "../context.ts";
import { dialPolitely } from "../dial.ts";
import { fromSubprotocol, requireToken } from "../guards.ts";
import { checked, existingConversation, readBody, wholeNumber } from "../input.ts";
import { bridge } from "./bridge.ts";
import { addFarRoutes, hostsFor } from "./far.ts";
import { ListingWatch, sendNews } from "./news.ts";

const text = z.optional(z.string());
const sessionBody = z.object({ code: z.string(), attempt: text });
const newBody = z.object({ workspace: text, model: z.nullish(z.string()), worktree: z.optional(z.boolean()) });
const listQuery = z.object({ q: text, limit: z.optional(wholeNumber(1)) });
const pathsQuery = z.object({ workspace: text, text: z.string() });
const pageQuery = z.object({ before: z.optional(wholeNumber(0)) });
const filePath = z.object({ message: wholeNumber(0), file: wholeNumber(0) });
const socketQuery = z.object({ mode: z.enum(DIAL_MODES) });

/** Anyone may post a code, so little of it is read. */
const LARGEST_SESSION_BODY = 1024 * 1024;

const typeOf = (name: string): Record<string, string> => ({
  "Content-Type": imageMediaType(name) ?? "application/octet-stream",
});

/** The routes of `protocol/web.ts`. They take no cookie, since a cookie reaches every port of a host. */
export function addWebRoutes(app: Hono<HttpEnv>, services: Services): void {
  const { site, hosts, agent, credentials, lifetime } = services;
  const { places } = site;
  const signedIn = requireToken(credentials, fromSubprotocol);
  const conversation = `${webRoutes.conversations}/:id`;
  const listing = new ListingWatch(places, hosts);
  const typedWorkspace = (typed = ""): string => resolve(site.cwd, expandHome(typed.trim(), places.home));

  app.get(webRoutes.session, signedIn, (c) => c.json({ signedIn: true }));

  app.post(webRoutes.session, async (c) => {
    const { code, attempt } = await readBody(c, sessionBody, LARGEST_SESSION_BODY);
    return c.json({ token: credentials.redeem(code, Date.now(), attempt) });
  });

  app.post(webRoutes.codes, signedIn, (c) => c.json({ code: credentials.mintCode() }));

  app.get(webRoutes.lifeline, signedIn, (c) =>
    c.body(lifetime.lifeline(c.env.outgoing), 200, {
      "Content-Type": "text/plain",
      "Transfer-Encoding": "chunked",
      "X-Accel-Buffering": "no",
    }),
  );

  app.get(
    webRoutes.news,
    signedIn,
    upgradeWebSocket(() => ({ onOpen: (_, { raw }) => sendNews(raw as WebSocket, listing) })),
  );

  app.get(webRoutes.defaults, signedIn, async (c) => {
    const { workspace, model } = agent.settings();
    const usable = (await agent.servedModels()).flatMap(({ id, configured }) => (configured ? [id] : []));
    return c.json<WebDefaults>({ workspace, model, models: [...new Set([...(model ? [model] : []), ...usable])] });
  });

  app.get(webRoutes.completions, signedIn, async (c) => {
    const query = checked(pathsQuery, c.req.query());
    return c.json(await agent.complete(typedWorkspace(query.workspace), query.text));
  });

  app.post(webRoutes.namedFiles, signedIn, async (c) => {
    const body = await readBody(c, pathsQuery);
    if (agent.commands.includes(commandName(body.text))) return c.json([]);
    return c.json(agent.namedFiles(typedWorkspace(body.workspace), body.text));
  });

  app.get(webRoutes.conversations, signedIn, async (c) => {
    const { q, limit = 50 } = checked(listQuery, c.req.query());
    const statuses = await listing.liveHosts();
    const live = new Map(
      statuses.map(({ conversation, activity, ended, views }) => [conversation, { activity, ended, views }]),
    );
    const withLive = (summary: ConversationSummary): ListedConversation => ({ ...summary, live: live.get(summary.id) });
    const isOpen = (id: string): boolean => (live.get(id)?.views.length ?? 0) > 0;
    const found = await inSlices(
      listingSteps(places, { query: q, searchContent: true, listsBlank: isOpen, limit: limit + 1 }),
    );
    const followed = summariesOf(places, [...new Set([...live.keys(), ...(c.req.queries("follow") ?? [])])]);
    return c.json<WebListing>({
      conversations: found.slice(0, limit).map(withLive),
      more: found.length > limit,
      followed: followed.map(withLive),
    });
  });

  app.post(webRoutes.conversations, signedIn, async (c) => {
    const { workspace, model, worktree } = await readBody(c, newBody);
    const settings = {
      workspace: workspace === "@log" ? workspace : typedWorkspace(workspace),
      model: model?.trim() || undefined,
    };
    const id = generateId(places);
    const launch = { conversation: id, expect: "new", settings, worktree: worktree ? "commit" : undefined } as const;
    (await openLink({ site, hosts }, launch, "api")).close();
    return c.json({ id });
  });

  app.get(conversation, signedIn, async (c) => {
    const { id, folder } = existingConversation(c, places);
    const { before } = checked(pageQuery, c.req.query());
    const messages = await inSlices(readMessages(folder));
    const state = restingState(id, "", pageOf(messages, "", before), agent.settings(folder));
    return c.json({ ...state, todos: todosIn(messages) });
  });

  app.get(`${conversation}/files/:message/:file`, signedIn, async (c) => {
    const at = checked(filePath, c.req.param());
    const far = await hostsFor(c, services).far();
    if (far) {
      const { base64, name } = await far.call("attachment", { conversation: c.req.param("id") ?? "", ...at });
      return c.body(Buffer.from(base64, "base64"), 200, typeOf(name));
    }
    const { id } = existingConversation(c, places);
    const { bytes, name } = await readAttachment(places, id, at.message, at.file, site.cwd);
    return c.body(bytes, 200, typeOf(name));
  });

  addFarRoutes(app, services, signedIn);

  app.get(
    `${conversation}/socket`,
    signedIn,
    upgradeWebSocket((c) => {
      const { mode } = checked(socketQuery, c.req.query());
      const id = c.req.param("id") ?? "";
      const following = hostsFor(c, services);
      return {
        onOpen: (_, { raw }) => bridge(raw as WebSocket, (signal) => dialPolitely(following, id, mode, signal)),
      };
    }),
  );
}
