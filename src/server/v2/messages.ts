import * as z from "zod/mini";
import { limits, refuseOver } from "../../protocol/limits.ts";
import type { Link } from "../../protocol/link.ts";
import type { Message } from "../../protocol/message.ts";
import { idsOf, lastId } from "../../protocol/message-ids.ts";
import { commandName, isCommand, outputText } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { LogSeen } from "../../protocol/seen.ts";
import { localTimestamp } from "../../store/line.ts";
import { readLog } from "../../store/read.ts";
import type { Exchange } from "../context.ts";
import { checked, existingConversation, wholeNumber } from "../input.ts";
import type { Feed } from "./feed.ts";
import { files, fileWithin, newMessage, onOff, optionalText, requireMainBranch } from "./fields.ts";
import { type Api, CONVERSATION, type Route, route } from "./route.ts";
import { apiConversation } from "./shapes.ts";

const MESSAGE = `${CONVERSATION}/messages/:index`;
const NEED_AN_INTERFACE = ["exit", "quit", "detach", "restart", "edit", "delete", "rm"];

export const messageRoutes: Route[] = [
  route({
    method: "POST",
    path: CONVERSATION,
    summary: "Add a message, which starts no turn, or run a slash command",
    body: z.object({ ...newMessage, branch: optionalText }),
    handle(api, { c, body: { role, content, ...body } }) {
      const { id, folder } = existingConversation(c, api.site.places);
      requireMainBranch(folder, body.branch);
      refuseOver(limits.message, content.length, "The message");
      if (role === "user" && isCommand(content))
        return api.feeds.inOrder(id, (feed) => runCommand(api, feed, folder, content, body.files));
      const message = { role, content, files: body.files?.length ? attachments(api, folder, body.files) : undefined };
      return api.feeds.inOrder(id, async (feed) => {
        feed.requireIdle("Adding a message");
        await (await feed.host()).request("message/append", { message });
        return { status: "ok" };
      });
    },
  }),
  route({
    method: "PATCH",
    path: MESSAGE,
    summary: "Edit a user's message; with truncate, drop what follows a message",
    query: z.object({ truncate: onOff }),
    body: z.object({ content: optionalText, files }),
    handle(api, { c, query: { truncate }, body }) {
      const content = body.content ?? undefined;
      const changes = content !== undefined || Boolean(body.files);
      if (!changes && !truncate) throw new Refusal("invalid", "Give content or files, or truncate=1.");
      return changeMessage(api, c, "Editing a message", async (feed, { folder, log, index }) => {
        if (changes && log[index]?.role !== "user")
          throw new Refusal("invalid", "Only a user's message can be edited.");
        const kept = body.files ? attachments(api, folder, body.files, log[index]?.files) : undefined;
        const link = await feed.host();
        await link.request("message/edit", { ...nameMessage(link, log, index), content, files: kept, truncate });
      });
    },
  }),
  route({
    method: "DELETE",
    path: MESSAGE,
    summary: "Delete a prompt or a reply",
    handle: (api, { c }) =>
      changeMessage(api, c, "Deleting a message", async (feed, { log, index }) => {
        const [before, role, after] = [-1, 0, 1].map((step) => log[index + step]?.role);
        if (role === "system") throw new Refusal("invalid", "A system message cannot be deleted.");
        if (before !== undefined && before !== "system" && before === after) {
          throw new Refusal("invalid", `Deleting message ${index} would leave two ${before} messages in a row.`);
        }
        const link = await feed.host();
        await link.request("message/delete", nameMessage(link, log, index));
      }),
  }),
];

/** An API client names a message by its index in the log as it is now. */
export function nameMessage({ state }: Link, log: Message[], index: number): { message: string; seen: LogSeen } {
  const [message = ""] = idsOf(log, index, index + 1);
  return { message, seen: { revision: state.history.revision, last: lastId(log) } };
}

/** Checks and changes in one go, so that no other request moves the message in between. */
function changeMessage(
  { site, feeds }: Api,
  c: Exchange,
  what: string,
  change: (feed: Feed, target: { folder: string; log: Message[]; index: number }) => Promise<void>,
): Promise<object> {
  const { id, folder } = existingConversation(c, site.places);
  const { index } = checked(z.object({ index: wholeNumber(0) }), c.req.param());
  return feeds.inOrder(id, async (feed) => {
    feed.requireIdle(what);
    const log = readLog(folder).messages;
    if (index >= log.length) throw new Refusal("missing", `There is no message ${index}; the log has ${log.length}.`);
    await change(feed, { folder, log, index });
    return apiConversation(site.places, folder, readLog(folder).messages);
  });
}

function attachments({ agent }: Api, folder: string, named: string[], present: string[] = []): string[] {
  const folders = [agent.settings(folder).workspace, folder];
  return named.map((file) => (present.includes(file) ? file : fileWithin(folders, file)));
}

/** As in gptme, listeners hear the command as a message, and the log does not keep it. A skill's `/NAME` is a prompt. */
async function runCommand(
  api: Api,
  feed: Feed,
  folder: string,
  text: string,
  files?: string[] | null,
): Promise<object> {
  const { agent } = api;
  const name = commandName(text);
  if (NEED_AN_INTERFACE.includes(name)) throw new Refusal("invalid", `/${name} needs a terminal or the web UI.`);
  const ran = (output: string): object => ({ status: "ok", command: true, responses: 0, output });
  feed.requireIdle("A command");
  const own = agent.commands.includes(name) ? [] : await agent.ownCommands({ folder });
  if (own.some((command) => command.name === name || command.aliases?.includes(name))) {
    const attached = files?.length ? attachments(api, folder, files) : undefined;
    await (await feed.host()).submit(text, { files: attached, turn: { oneCallAtATime: true } });
    return ran("");
  }
  feed.audience.tell({ type: "message_added", message: { role: "user", content: text, timestamp: localTimestamp() } });
  if (!agent.commands.includes(name)) return ran(`Unknown command /${name}. /help lists them all.`);
  const { output = [] } = await feed.quietly(async () => (await feed.host()).submit(text));
  return ran(output.map(outputText).join("\n"));
}
