import * as z from "zod/mini";
import { deleteMessage, dropFrom, editMessage } from "../agent/edits.ts";
import { ownWorkspace } from "../agent/settings.ts";
import { complete } from "../commands/complete.ts";
import { forkConversation } from "../commands/fork.ts";
import { untrustedWarning } from "../commands/trust.ts";
import { PROTOCOL_VERSION } from "../protocol/build.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { type Method, type Params, type Result, requestSchemas } from "../protocol/requests.ts";
import { pageOf } from "../protocol/state.ts";
import type { Connection } from "./connection.ts";
import { greet } from "./greet.ts";
import type { Host } from "./host.ts";
import { inputHandler, settleWorkspace } from "./input.ts";
import { statusOf } from "./status.ts";

type Answer<M extends Method> = Result<M> extends null ? unknown : Result<M> | Promise<Result<M>>;
type Handlers = { [M in Method]: (params: Params<M>, view: Connection) => Answer<M> };

/** Checks each request against its schema, and carries it out. */
export function requestHandler(host: Host): (view: Connection, method: string, params: unknown) => unknown {
  const handlers = handlersOf(host);
  return (view, method, params) => {
    if (!Object.hasOwn(requestSchemas, method)) throw new Refusal("invalid", `This host does not know ${method}.`);
    const known = method as Method;
    if (!view.attached && known !== "view/attach" && !known.startsWith("host/")) {
      throw new Refusal("invalid", "The first request must be view/attach.");
    }
    // The view sends it again to the next host, once this connection has ended.
    if (host.closing && known !== "host/stop") return new Promise(() => {});
    const parsed = z.safeParse(requestSchemas[known], params);
    if (!parsed.success)
      throw new Refusal("invalid", `Wrong parameters for ${method}: ${z.prettifyError(parsed.error)}`);
    return (handlers[known] as (params: unknown, view: Connection) => unknown)(parsed.data, view);
  };
}

function handlersOf(host: Host): Handlers {
  const { conversation } = host;
  const { journal, equipment, turns, queue, approvals } = conversation;
  const submit = inputHandler(host);
  const checkLength = (text = ""): void => refuseOver(limits.message, text.length, "The message");

  return {
    "view/attach"({ protocol, build, conversation: id, view: info, cwd }, view) {
      if (id !== journal.state.id) throw new Refusal("invalid", `This host serves ${journal.state.id}, not ${id}.`);
      if (protocol !== PROTOCOL_VERSION) {
        throw new Refusal(
          "conflict",
          `Another version of Segue hosts ${id}. End it with "segue stop ${id}", and try again.`,
        );
      }
      view.info = info;
      view.cwd = cwd ?? view.cwd;
      host.attach(view, build);
    },
    "view/update"({ view: info }, view) {
      view.info = { ...info, id: view.info.id };
      host.showViews();
    },
    "view/greet"(_, view) {
      if (!view.interactive) {
        const untrusted = untrustedWarning(conversation);
        if (untrusted) journal.notice("warning", untrusted);
        return;
      }
      const problem = equipment.modelProblem();
      if (problem && !journal.state.notices.some(({ text }) => text === problem)) journal.notice("warning", problem);
      greet(conversation, view).catch((error) => journal.notice("error", messageOf(error)));
    },

    "input/submit": (input, view) => submit(view, input),
    "input/complete": ({ text }) => complete(conversation, text),
    "draft/set"({ text }, view) {
      checkLength(text);
      journal.emit({ type: "draft/changed", draft: { text, by: view.info.id } });
    },
    "attachment/add"({ name, base64 }) {
      refuseOver(limits.attachment, Buffer.byteLength(base64, "base64"), name);
      return { path: journal.store.saveUpload(name, Buffer.from(base64, "base64")) };
    },

    "queue/edit"({ id, text }) {
      if (text.trim() === "") queue.drop(id);
      else queue.update(id, { text });
    },
    "queue/drop": ({ id }) => queue.drop(id),
    "queue/steer"({ id }) {
      queue.update(id, { steer: true, held: false });
      turns.next();
    },
    "queue/resume"(_, view) {
      settleWorkspace(host, view);
      queue.hold(false);
      turns.next();
    },

    "turn/start"({ id, from, turn = {} }, view) {
      turns.requireIdle("Another turn");
      settleWorkspace(host, view);
      // Nothing is dropped for a turn that cannot be had.
      equipment.model(turn.model);
      if (from !== undefined) dropFrom(journal, from);
      turns.goOn(id, turn);
    },
    "turn/interrupt": () => turns.interrupt(),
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
    "message/edit"(edit) {
      turns.requireIdle("Editing a message");
      checkLength(edit.content);
      editMessage(journal, edit);
    },
    "message/delete"({ index }) {
      turns.requireIdle("Deleting a message");
      deleteMessage(journal, index);
    },
    "changes/list": () => equipment.toolbox.changes(),

    "settings/change"(change) {
      const { workspace, workspaceMissing } = journal.state.settings;
      const wanted = change.workspace === "@log" ? ownWorkspace(journal.store.folder) : change.workspace;
      if (wanted !== undefined && wanted !== workspace && !workspaceMissing) {
        const cure = `Drop -w, or first run "segue stop ${journal.state.id}".`;
        throw new Refusal("invalid", `${journal.state.id} is live in ${workspace}, so -w cannot move it. ${cure}`);
      }
      conversation.change(change);
    },
    "config/patch"(patch) {
      turns.requireIdle("Changing the config");
      journal.store.patchConfig(patch);
      equipment.reload();
    },
    "conversation/fork": ({ name, after }) => ({ conversation: forkConversation(conversation, name, after) }),
    "conversation/delete": (_, view) => host.close({ reason: "deleted", by: view.info.id }),

    "host/status": () => statusOf(journal.state),
    "host/watch"(_, view) {
      view.watchStatus();
      return statusOf(journal.state);
    },
    "host/stop"({ reason }, view) {
      if (reason === "released") turns.requireIdle("A handover to gptme-server");
      return host.close({ reason, by: view.attached ? view.info.id : undefined });
    },
  };
}
