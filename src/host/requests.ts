import * as z from "zod/mini";
import { ownWorkspace } from "../agent/config.ts";
import { leaveOut, setDraft } from "../agent/draft.ts";
import { deleteMessage, dropFrom, replaceMessage, withContent } from "../agent/edits.ts";
import { requireMode } from "../agent/modes.ts";
import { contentOfFile, namedFiles } from "../agent/prompt/mentions.ts";
import { retype } from "../agent/retype.ts";
import { requireLogSeen, requireNoOtherTurn, seenMessage } from "../agent/stale.ts";
import { complete } from "../commands/complete.ts";
import { forkConversation } from "../commands/fork.ts";
import { commandNames } from "../commands/registry.ts";
import { PROTOCOL_VERSION } from "../protocol/build.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import type { Message } from "../protocol/message.ts";
import { isConfined } from "../protocol/permissions.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { type Method, type Params, type Result, requestSchemas, ticketSchema } from "../protocol/requests.ts";
import type { LogSeen } from "../protocol/seen.ts";
import { pageOf } from "../protocol/state.ts";
import { can, needs } from "../protocol/views.ts";
import type { HostAccess } from "./access.ts";
import type { Connection } from "./connection.ts";
import { greet } from "./greet.ts";
import { takeInput } from "./input.ts";
import { statusOf } from "./status.ts";
import { typeInTerminal, watchTerminal } from "./terminal.ts";
import type { View } from "./view.ts";

type Answer<M extends Method> = Result<M> extends null ? unknown : Result<M> | Promise<Result<M>>;
type OpenMethod = Extract<Method, "view/attach" | `host/${string}`>;
type Handlers<Methods extends Method, Sender> = { [M in Methods]: (params: Params<M>, sender: Sender) => Answer<M> };
type AnyHandlers<Sender> = Record<string, ((params: unknown, sender: Sender) => unknown) | undefined>;

/** Checks each request against its schema, and carries it out once. */
export function requestHandler(host: HostAccess): (connection: Connection, method: string, params: unknown) => unknown {
  const ofAnyone = openHandlers(host) as AnyHandlers<Connection>;
  const ofViews = viewHandlers(host) as AnyHandlers<View>;
  return (connection, method, params) => {
    if (!Object.hasOwn(requestSchemas, method)) throw new Refusal("invalid", `This host does not know ${method}.`);
    // The view sends the request again to the next host, once this connection has ended.
    if (host.closing && method !== "host/stop") return new Promise(() => {});
    if (method === "view/attach") requireSameProtocol(host, params);
    const checked = (): unknown => parsed(schemaOf(method as Method), method, params);
    const open = ofAnyone[method];
    if (open) return open(checked(), connection);

    const view = host.views.on(connection);
    if (!view) throw new Refusal("invalid", "The first request must be view/attach.");
    const { ticket } = parsed(ticketSchema, method, params);
    const carryOut = (): unknown => {
      const request = checked();
      host.phone.heard(view, method as Method, request as { id?: string });
      const handle = (): unknown => ofViews[method]?.(request, view);
      return host.moving?.delay(method as Method, request)?.then(handle) ?? handle();
    };
    return ticket ? view.once(ticket, carryOut) : carryOut();
  };
}

const schemas: Partial<Record<Method, z.ZodMiniType>> = {};

function schemaOf(method: Method): z.ZodMiniType {
  schemas[method] ??= requestSchemas[method]();
  return schemas[method];
}

function parsed<Schema extends z.ZodMiniType>(schema: Schema, method: string, params: unknown): z.output<Schema> {
  const result = z.safeParse(schema, params);
  if (result.success) return result.data;
  throw new Refusal("invalid", `Wrong parameters for ${method}: ${z.prettifyError(result.error)}`);
}

/** Checked before the schema, since another version's handshake has another shape. */
function requireSameProtocol({ conversation: { state } }: HostAccess, hello: unknown): void {
  if ((hello as { protocol?: unknown } | null)?.protocol === PROTOCOL_VERSION) return;
  throw new Refusal(
    "conflict",
    `Another version of Segue hosts ${state.id}. End it with "segue stop ${state.id}", and try again.`,
  );
}

/** The requests that need no handshake. */
function openHandlers(host: HostAccess): Handlers<OpenMethod, Connection> {
  const { journal, turns } = host.conversation;
  return {
    "view/attach"(hello, connection) {
      const { id } = journal.state;
      if (hello.conversation !== id) throw new Refusal("invalid", `This host serves ${id}, not ${hello.conversation}.`);
      if (can(hello.view, "answer"))
        turns.betweenTurns(() => host.conversation.modes.takeDefault(), { mayLapse: true });
      const seen = hello.after?.epoch === journal.state.epoch ? hello.after.seq : undefined;
      const mayMiss = hello.far && needs(hello.view, "everyEvent");
      const view = host.views.attach(connection, hello, () => (mayMiss ? host.eventsAfter(seen) : null));
      if (hello.login) host.conversation.workspace.toolbox.logIn(hello.login);
      host.compareBuild(view, hello.build);
      return { now: Date.now(), questions: view.questionIds, commands: commandNames };
    },
    "host/ping": () => ({ now: Date.now() }),
    "host/parent": ({ parent }) => host.conversation.retie(parent),
    "host/rights": async () => (await import("../agent/subagents/rights.ts")).rightsOf(host.conversation),
    "host/status": () => statusOf(journal.state),
    "host/watch"(_, connection) {
      connection.watchStatus();
      return statusOf(journal.state);
    },
    "host/move": async (step, connection) => (await host.moves()).take(step, connection),
    "host/stop"({ reason }, connection) {
      if (reason === "released") turns.requireIdle("A handover to gptme-server");
      return host.close({ reason, by: host.views.on(connection)?.info.id });
    },
  };
}

function viewHandlers(host: HostAccess): Handlers<Exclude<Method, OpenMethod>, View> {
  const { conversation } = host;
  const { journal, config, turns, queue, approvals } = conversation;
  const offerFiles = async (view: View, message: string, seen: LogSeen): Promise<void> =>
    (await import("../commands/rewind/confirm.ts")).offerFiles(
      conversation,
      view,
      seenMessage(journal, message, seen),
      seen,
    );
  const checkLength = (text = ""): void => refuseOver(limits.message, text.length, "The message");
  return {
    "view/update"({ view: info }, view) {
      view.info = { ...info, id: view.info.id };
      host.views.show();
    },
    "view/greet": (_, view) => greet(conversation, view).catch((error) => journal.notice("error", messageOf(error))),
    "view/presence": ({ sign }, view) => host.phone.notePresence(view, sign),
    "input/submit": (input, view) => takeInput(host, view, input),
    "input/complete": ({ text }) => complete(conversation, text),
    "input/preview": ({ text }) => namedFiles(text, conversation.workspace.path, conversation.site.places.home),
    "draft/leaveOut": ({ path, out }) => leaveOut(conversation, [path], out),
    "draft/set": (change, view) => setDraft(conversation, view.info.id, change),
    "attachment/add"({ name, base64 }) {
      refuseOver(limits.attachment, Buffer.byteLength(base64, "base64"), name);
      const path = journal.store.saveUpload(name, Buffer.from(base64, "base64"));
      const content = contentOfFile(path);
      return { path, fault: "fault" in content ? content.fault : undefined };
    },

    "queue/open": ({ prompt }, view) => queue.open(prompt, view.info.id),
    "queue/close"({ id }, view) {
      queue.close(view.info.id, id);
      turns.next();
    },
    "queue/edit": ({ prompt, text }) => turns.editQueued(prompt, text),
    "queue/drop"({ prompt }) {
      queue.drop(prompt);
      turns.next();
    },
    "queue/steer": ({ prompt, turn }) => turns.release([prompt], turn),
    "queue/resume": ({ prompts }) => turns.release(prompts),
    "turn/start"({ id, from, turn = {} }) {
      const prepare = (): void => {
        if (!from) return;
        const index = seenMessage(journal, from.message, from.seen);
        requireLogSeen(journal, from.seen);
        dropFrom(journal, index);
      };
      turns.goOn({ id, options: turn, prepare });
    },
    "turn/interrupt"({ turn }) {
      requireNoOtherTurn(journal, turn, "This one was not stopped.");
      turns.interrupt();
    },
    "approval/answer": ({ id, answer }) => approvals.answer(id, answer),

    "history/page": ({ before }) => pageOf(journal.messages, journal.state.history.revision, before),
    "history/search"({ query }) {
      const sought = query.toLowerCase();
      return journal.messages.flatMap(({ content, hide }, index) =>
        !hide && content.toLowerCase().includes(sought) ? [index] : [],
      );
    },
    "message/append"({ message }) {
      turns.requireIdle("Adding a message");
      checkLength(message.content);
      journal.append(message);
    },
    "message/edit"({ message, seen, content, files, truncate = false }) {
      turns.requireIdle("Editing a message");
      checkLength(content);
      const index = seenMessage(journal, message, seen);
      if (truncate) requireLogSeen(journal, seen);
      const old = journal.messages[index] as Message;
      replaceMessage(
        journal,
        index,
        { ...withContent(old, content ?? old.content), ...(files && { files }) },
        truncate,
      );
    },
    async "message/retype"(request, view) {
      if (request.offerFiles) await offerFiles(view, request.message, request.seen);
      await retype(conversation, request);
    },
    "message/delete"({ message, seen }) {
      turns.requireIdle("Deleting a message");
      deleteMessage(journal, seenMessage(journal, message, seen));
    },
    "changes/list": () => import("../agent/changes/turns.ts").then(({ listChanges }) => listChanges(conversation)),
    "terminal/watch": (request) => watchTerminal(conversation, request),
    "terminal/type": (request) => typeInTerminal(conversation, request),
    async "settings/change"(change) {
      const { workspace, workspaceMissing } = journal.state.settings;
      const wanted = change.workspace === "@log" ? ownWorkspace(journal.store.folder) : change.workspace;
      if (wanted !== undefined && wanted !== workspace && !workspaceMissing) {
        const cure = `Drop -w, or first run "segue stop ${journal.state.id}".`;
        throw new Refusal("invalid", `${journal.state.id} is live in ${workspace}, so -w cannot move it. ${cure}`);
      }
      if (isConfined(change.approvalMode)) await requireMode(conversation, wanted ?? workspace, change.approvalMode);
      conversation.change(change);
    },
    "config/patch"(patch) {
      turns.requireIdle("Changing the config");
      journal.store.patchConfig(patch);
      config.reload();
    },
    async "conversation/fork"({ after, seen, ...request }, view) {
      if (request.offerFiles) await offerFiles(view, after, seen);
      return { conversation: forkConversation(conversation, undefined, seenMessage(journal, after, seen)) };
    },
    "conversation/delete": (_, view) => host.close({ reason: "deleted", by: view.info.id }),
    async "subagent/task"(task, { info, connection }) {
      // Its parent may have been renamed while neither had a host.
      if (!conversation.lineage) await conversation.retie(task.kin.parent);
      if (!conversation.lineage || !connection) throw new Refusal("invalid", `${journal.state.id} is no subagent.`);
      return conversation.lineage.take(task, { view: info.id, request: connection.request.bind(connection) });
    },
    "subagent/follow": () => conversation.lineage?.refresh(),
  };
}
