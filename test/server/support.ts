import { once } from "node:events";
import { request } from "node:http";
import { text as readText } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { Link } from "../../src/protocol/link.ts";
import { socketProtocols, webRoutes } from "../../src/protocol/web.ts";
import { startServer } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

export const at = (id, rest = "") => `/api/v2/conversations/${encodeURIComponent(id)}${rest}`;

/** A world with a server in it. `call` gives a reply's status and JSON. */
export async function createServedWorld(env = {}, args = []) {
  const { model, sandbox } = await createWorld(env);
  const server = await startServer(sandbox, args);
  const call = async (method, path, json) => {
    const response = await server.fetch(path, { method, json });
    return { status: response.status, body: await response.json() };
  };
  const create = async (id, more = {}) => {
    const made = await call("PUT", at(id), { config: { chat: { workspace: sandbox.workspace } }, ...more });
    expect(made).toMatchObject({ status: 200 });
    return made.body.session_id;
  };
  return { model, sandbox, server, call, create };
}

/** Gathers a response's server-sent events, less the pings. */
export function gather(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const stream = {
    events: [],
    ended: false,
    of: (type) => stream.events.filter((event) => event.type === type),
    text: () => stream.events.map(({ token = "" }) => token).join(""),
    /** The types in order, with each run of tokens as one. */
    order: () => typesOf(stream.events),
    async next(type, count = 1) {
      await expect.poll(() => stream.of(type).length).toBeGreaterThanOrEqual(count);
      return stream.of(type)[count - 1];
    },
    close: () => reader.cancel().catch(() => {}),
  };
  const read = async () => {
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const frames = (unfinished + chunk.value).split("\n\n");
      unfinished = frames.pop();
      const events = frames.map((frame) => JSON.parse(frame.slice("data: ".length)));
      stream.events.push(...events.filter(({ type }) => type !== "ping"));
    }
    stream.ended = true;
  };
  // The server is killed at the end of a test.
  read().catch((error) => expect(error).toBeInstanceOf(TypeError));
  onTestFinished(stream.close);
  return stream;
}

/** The title is asked for beside the turn, so its event has no fixed place. gptme 0.33.0 has no `step_complete`. */
export const typesOf = (events) =>
  events
    .map(({ type }) => type)
    .filter((type) => type !== "config_changed" && type !== "step_complete")
    .filter((type, index, all) => type !== "generation_progress" || all[index - 1] !== type);

export async function listen(server, id, session) {
  const stream = gather(await server.fetch(at(id, `/events${session ? `?session_id=${session}` : ""}`)));
  return Object.assign(stream, { session: (await stream.next("connected")).session_id });
}

/** A request with exactly these headers and this path, which `fetch` would tidy. */
export async function raw(server, path, { method = "GET", headers = {}, body } = {}) {
  const sent = request(server.url, { path, method, headers, agent: false }).on("error", () => {});
  const [response] = await once(sent.end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: await readText(response) };
}

export function openSocket(server, id, mode, { token = server.token, headers } = {}) {
  const url = server.url.replace("http", "ws") + webRoutes.socket(id, mode);
  const socket = new WebSocket(url, token ? socketProtocols(token) : [], { headers }).on("error", () => {});
  onTestFinished(() => socket.terminate());
  return socket;
}

/** A tab with no page: a web view over the bridge. `sockets` has each WebSocket that it opened. */
export async function openTab(server, id, mode = "open") {
  const sockets = [];
  const dial = async (dialMode) => {
    const socket = openSocket(server, id, dialMode);
    sockets.push(socket);
    await once(socket, "open");
    return {
      send: (text) => socket.send(text),
      close: () => socket.close(),
      listen: (onText, onClose) => socket.on("message", (data) => onText(`${data}`)).on("close", onClose),
    };
  };
  const link = await Link.open({ conversation: id, kind: "web", dial }, mode);
  onTestFinished(() => link.close());
  return Object.assign(link, { sockets });
}
