import { resolve } from "node:path";
import * as z from "zod/mini";
import { parseAllowHosts } from "../../config/allow-hosts.ts";
import { canonical, isInside } from "../../config/paths.ts";
import { expandHome } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import { limits, refuseOver } from "../../protocol/limits.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { HostLaunch } from "../../protocol/requests.ts";
import { checkChatPatch, readChatConfig } from "../../store/chat-config.ts";
import { folderOf } from "../../store/ids.ts";
import { orElse } from "../../store/list.ts";
import { readLog } from "../../store/read.ts";
import { inSlices } from "../../store/steps.ts";
import { existingConversation, wholeNumber } from "../input.ts";
import { autoConfirm, fileWithin, newMessage, onOff, optionalText } from "./fields.ts";
import { agentOf } from "./list.ts";
import { nameMessage } from "./messages.ts";
import { logResponse } from "./read-log.ts";
import { CONVERSATION, type Route, route } from "./route.ts";
import { apiConfig, apiNames } from "./shapes.ts";

/** gptme's names for its own system prompts. Any other text is the prompt itself. */
const BUILT_IN_PROMPTS = ["", "full", "full-noexamples", "short"];

const table = z.optional(z.record(z.string(), z.unknown()));
const chat = z.looseObject({
  workspace: optionalText,
  agent: optionalText,
  model: optionalText,
  allow_hosts: z.nullish(z.union([z.string(), z.array(z.string())])),
});
const config = z.object({ chat: z.optional(chat), env: table, mcp: table });

/** gptme cannot open a log that has a timestamp of another form. */
const timestamp = z.iso.datetime({ local: true, offset: true });

const createBody = z.object({
  prompt: optionalText,
  messages: z.nullish(z.array(z.object({ ...newMessage, timestamp: z.nullish(timestamp) }))),
  config: z.nullish(config),
  auto_confirm: autoConfirm,
});

export const conversationRoutes: Route[] = [
  route({
    method: "PUT",
    path: CONVERSATION,
    summary: "Make a conversation",
    body: createBody,
    async handle({ site, hosts, sessions }, { c, body }) {
      const id = c.req.param("id") ?? "";
      const launch = {
        conversation: id,
        expect: "new",
        ...beginningOf(site, folderOf(site.places, id), body),
      } as const;
      (await hosts.dial(launch, "open")).close();
      return { status: "ok", conversation_id: id, session_id: sessions.create(id, body.auto_confirm ?? false).id };
    },
  }),
  route({
    method: "GET",
    path: CONVERSATION,
    summary: "Read a conversation, or the page of its log that ends before an index",
    tagged: true,
    query: z.object({ limit: z.optional(wholeNumber(1)), before: z.optional(wholeNumber(0)), branches: onOff }),
    async handle({ site, hosts, sessions, logs }, { c, query }) {
      const { places } = site;
      const { id, folder } = existingConversation(c, places);
      // Even a page comes with every branch whole, which can take longer than a handover's check waits.
      if (c.req.header("prefer") === "return=minimal") return { id };
      const session = sessions.of(id).at(-1);
      const status = session && (await hosts.list({ only: id }).catch(() => []))[0]?.status;
      const agentPath = orElse(undefined, () => readChatConfig(places, folder).agentPath);
      const fields = {
        ...apiNames(places, folder),
        logdir: folder,
        agent: agentPath && agentOf(places, agentPath),
        session: session && {
          id: session.id,
          generating: status?.activity === "working",
          last_error: session.lastError,
        },
      };
      return inSlices(logResponse({ places, logs }, folder, fields, query));
    },
  }),
  route({
    method: "DELETE",
    path: CONVERSATION,
    summary: "Delete a conversation, its folder and its worktree. Unmerged work there needs force=true",
    handle({ site, sessions, feeds }, { c }) {
      const { id } = existingConversation(c, site.places);
      return feeds.inOrder(id, async (feed) => {
        feed.requireIdle("Deleting the conversation");
        const { giveUpWork, unmergedWork } = await import("../../worktrees/remove.ts");
        const losses = await unmergedWork(site, [id]);
        if (losses.length > 0 && !["true", "1"].includes(c.req.query("force") ?? ""))
          throw new Refusal("conflict", `${losses.join(" ")} Merge it, or add ?force=true to delete it too.`);
        if (losses.length > 0) giveUpWork(site, [id]);
        await (await feed.host()).request("conversation/delete", {});
        sessions.forget(id);
        return { status: "ok" };
      });
    },
  }),
  route({
    method: "POST",
    path: `${CONVERSATION}/fork`,
    summary: "Copy a conversation, up to and with a message",
    query: z.object({ after_message: wholeNumber(0) }),
    handle({ site, sessions, feeds }, { c, query: { after_message: after } }) {
      const { id, folder } = existingConversation(c, site.places);
      return feeds.inOrder(id, async (feed) => {
        feed.requireIdle("A fork");
        const log = readLog(folder).messages;
        const { length } = log;
        if (after >= length) throw new Refusal("invalid", `There is no message ${after}; the log has ${length}.`);
        const link = await feed.host();
        const { message, seen } = nameMessage(link, log, after);
        const { conversation } = await link.request("conversation/fork", { after: message, seen });
        return { status: "ok", conversation_id: conversation, session_id: sessions.create(conversation).id };
      });
    },
  }),
  route({
    method: "GET",
    path: `${CONVERSATION}/config`,
    summary: "Read a conversation's config",
    handle({ site, agent }, { c }) {
      const { folder } = existingConversation(c, site.places);
      return apiConfig(folder, agent.settings(folder).tools);
    },
  }),
  route({
    method: "PATCH",
    path: `${CONVERSATION}/config`,
    summary: "Merge tables into a conversation's config. It cannot widen the allowed hosts",
    body: config,
    handle({ site, agent, feeds }, { c, body }) {
      const { id, folder } = existingConversation(c, site.places);
      checkChatPatch(site.places, body);
      const asked = body.chat?.workspace;
      const moved = asked && asked !== "@log" && resolve(folder, expandHome(asked, site.places.home));
      // gptme's web UI sends the whole config back.
      if (moved && canonical(moved) !== canonical(agent.settings(folder).workspace) && !isInside(folder, moved)) {
        throw new Refusal("invalid", "A config change cannot move the workspace out of the conversation's folder.");
      }
      return feeds.inOrder(id, async (feed) => {
        feed.requireIdle("Changing the config");
        const link = await feed.host();
        await feed.quietly(() => link.request("config/patch", body));
        const { tools } = link.state.settings;
        return { status: "ok", message: "Chat config updated", config: apiConfig(folder, tools), tools };
      });
    },
  }),
];

/** Paths, the model and the allowed hosts go as settings, which the host checks before it writes anything. */
function beginningOf(
  site: Site,
  folder: string,
  body: z.infer<typeof createBody>,
): Pick<HostLaunch, "settings" | "seed"> {
  const { workspace: named, agent, model, allow_hosts: hosts, ...rest } = body.config?.chat ?? {};
  const absolute = (path: string): string => resolve(site.cwd, expandHome(path, site.places.home));
  const workspace = named && named !== "@log" ? absolute(named) : null;
  const messages = (body.messages ?? []).map(({ role, content, timestamp: time, files }) => {
    refuseOver(limits.message, content.length, "A message");
    const attached = files?.length ? files.map((file) => fileWithin([workspace ?? folder], file)) : undefined;
    return { role, content, timestamp: time ?? undefined, files: attached };
  });
  const prompt = body.prompt ?? "";
  refuseOver(limits.message, prompt.length, "The prompt");
  return {
    settings: {
      workspace: workspace ?? "@log",
      agentPath: agent ? absolute(agent) : undefined,
      model: model || undefined,
      allowHosts: hosts === undefined || hosts === null ? undefined : parseAllowHosts(hosts.toString()),
    },
    seed: {
      prompt: BUILT_IN_PROMPTS.includes(prompt) ? undefined : prompt,
      messages,
      config: { ...body.config, chat: rest },
    },
  };
}
