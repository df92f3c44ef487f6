import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { fixtures } from "../support/sandbox.ts";
import { createServedWorld, gather, listen, typesOf } from "./support.ts";

const folder = join(fixtures, "gptme/api");
const load = (name) => JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8"));

const RUNNING = "Running.\n\n```shell\necho hi > out.txt; cat out.txt\n```\n";
const oneCall = ({ model }) => model.reply(RUNNING, "Finished.");
const longLog = load("get")[0].response.body.log;
const patchedLog = load("edit-delete-message").find(({ response }) => response?.body.branches).response.body.branches[
  "main-edit-0"
];

function seed({ sandbox }, log = patchedLog, id = "server-created") {
  const config = readFileSync(join(fixtures, "gptme/conversations/server-created/config.toml"), "utf8");
  sandbox.write(join(sandbox.folder(id), "config.toml"), config);
  sandbox.write(
    join(sandbox.folder(id), "conversation.jsonl"),
    log.map((line) => `${JSON.stringify(line)}\n`).join(""),
  );
}

function seedAll({ sandbox }) {
  for (const id of readdirSync(join(fixtures, "gptme/conversations"))) sandbox.recorded(id);
}

/** What had happened before each recording, and what the model said in it. */
const scenes = {
  "version-root": () => {},
  create: () => {},
  models: () => {},
  auth: seedAll,
  list: seedAll,
  config: (world) => seed(world),
  fork: (world) => seed(world),
  commands: (world) => seed(world),
  "edit-delete-message": (world) => seed(world),
  delete: (world) => seed(world, patchedLog, load("delete")[0].request.path.split("/").at(-1)),
  async get(world) {
    seedAll(world);
    seed(world, longLog);
    await listen(world.server, "server-created");
  },
  async "webui-extras"(world) {
    seedAll(world);
    await listen(world.server, "rename");
  },
  async errors(world, renamed) {
    seedAll(world);
    renamed.set("de338e27-af13-4a49-8cb4-acf434e7a791", (await listen(world.server, "rename")).session);
    renamed.set("e598c595-009e-4acb-9204-c5ff3adc6049", (await listen(world.server, "server-created")).session);
  },
  "chat-step-events": ({ model }) => model.reply("Hello from the mock model, over the wire.", "Second reply."),
  "step-auto-confirm": oneCall,
  "tool-confirm": oneCall,
  "tool-edit": oneCall,
  "tool-skip": oneCall,
  "tool-auto": ({ model }) => model.reply(RUNNING, RUNNING, "Finished."),
  "step-model-error": ({ model }) => model.reply({ status: 400 }),
  "interrupt-and-409": ({ model }) => model.reply({ text: ["word word word word word", gate()] }),
};

/** gptme adds these two messages to a log, and Segue does not. */
const isAdded = (message) => /^(<budget:|\(web hint)/.test(message?.content);
/** Their keys depend on the provider's reply. */
const FREE_FORM = ["metadata", "models_usage"];
const SAME_VALUE = [
  "role",
  "status",
  "type",
  "generating",
  "auto_confirm",
  "success",
  "truncated",
  "index",
  "has_more",
  "before",
  "total_messages",
  "api_version",
  "contract_revision",
  "command",
  "responses",
  "tooluse",
  "files",
];

/** Each field that gptme sent is there with the same type. Prompts and replies are the same, word for word. */
function expectFields(recorded, actual, path) {
  expect(actual, path).toBeDefined();
  // A recorded null says nothing of the type.
  if (recorded === null) return;
  expect(actual, path).not.toBeNull();
  expect([typeof actual, Array.isArray(actual)], path).toEqual([typeof recorded, Array.isArray(recorded)]);
  if (Array.isArray(recorded)) {
    const [theirs, ours] = [recorded, actual].map((list) => list.filter((item) => !isAdded(item)));
    if (theirs[0]?.role) expect(ours.length, path).toBe(theirs.length);
    for (const [index, item] of theirs.slice(0, theirs[0]?.role ? undefined : 1).entries()) {
      expectFields(item, ours[index], `${path}[${index}]`);
    }
  } else if (typeof recorded === "object") {
    if (recorded.role && recorded.role !== "system") expect(actual.content.trim(), path).toBe(recorded.content.trim());
    for (const [key, value] of Object.entries(recorded)) {
      if (SAME_VALUE.includes(key)) expect(actual[key], `${path}.${key}`).toEqual(value);
      else expectFields(FREE_FORM.includes(key) ? {} : value, actual[key], `${path}.${key}`);
    }
  }
}

function expectEvents(recorded, events, where) {
  for (const type of new Set(recorded.map((event) => event.type))) {
    const [theirs, ours] = [recorded, events].map((list) => list.filter((event) => event.type === type));
    for (const [index, event] of theirs.slice(0, type === "generation_progress" ? 1 : undefined).entries()) {
      expectFields(event, ours[index], `${where}: ${type} ${index}`);
    }
  }
}

test("every recording has a scene", () => {
  expect([...Object.keys(scenes), "routes"].map((name) => `${name}.json`).sort()).toEqual(readdirSync(folder).sort());
});

test.each(Object.keys(scenes))(
  "gptme's recorded exchange %s replays with its statuses, fields and event order",
  async (name) => {
    const world = await createServedWorld({
      GPTME_SERVER_TOKEN: "dummy-token",
      TOOL_FORMAT: "markdown",
      MODEL: "local/x",
    });
    /** Our ids, tags and paths for gptme's. */
    const renamed = new Map();
    const ours = (text) => [...renamed].reduce((changed, [old, now]) => changed.replaceAll(old, now), text);
    await scenes[name](world, renamed);
    const workspace = load(name)[0].request.body?.config?.chat.workspace;
    if (workspace) {
      mkdirSync(join(world.sandbox.workspace, "recorded"));
      renamed.set(workspace, join(world.sandbox.workspace, "recorded"));
    }

    const streams = [];
    const hearAll = async () => {
      for (const { stream, recorded } of streams) {
        await expect.poll(() => stream.order().slice(0, typesOf(recorded).length)).toEqual(typesOf(recorded));
        const pending = recorded.filter(({ type }) => type === "tool_pending");
        for (const [index, { tool_id }] of pending.entries())
          renamed.set(tool_id, stream.of("tool_pending")[index].tool_id);
      }
    };

    for (const { request, response, sse } of load(name)) {
      if (sse && sse.type !== "ping" && !isAdded(sse.message)) streams.at(-1).recorded.push(sse);
      if (sse) continue;
      await hearAll();
      const where = `${request.method} ${request.path}`;
      const answer = await fetch(world.server.url + ours(request.path), {
        method: request.method,
        headers: Object.entries(request.headers).map(([header, value]) => [header, ours(value)]),
        body: request.raw_body ?? (request.body && ours(JSON.stringify(request.body))),
      });
      // The recorded server had only gptme's old UI, with no address for a conversation.
      expect(answer.status, where).toBe(request.path === "/chat/some-id" ? 200 : response.status);
      if (request.path === "/chat/some-id") continue;
      for (const [header, value] of Object.entries(response.headers)) {
        if (header === "ETag" && !request.path.startsWith("/api")) continue;
        if (header === "ETag") renamed.set(value, answer.headers.get(header));
        expect(answer.headers.get(header), `${where}: ${header}`).toContain(
          header === "ETag" ? 'W/"' : value.split(";")[0],
        );
      }
      if (response.body === "(event stream)") streams.push({ stream: gather(answer), recorded: [], where });
      if (typeof response.body === "string") continue;
      const body = await answer.json();
      expectFields(response.body, body, where);
      for (const key of ["session_id", "conversation_id", "next_cursor"].filter((field) => response.body[field])) {
        renamed.set(response.body[key].replace("|", "%7C"), encodeURIComponent(body[key]));
      }
    }

    await hearAll();
    expect(streams.at(-1)?.stream.order()).toEqual(streams.at(-1) && typesOf(streams.at(-1).recorded));
    for (const { stream, recorded, where } of streams) {
      if (recorded.some(({ type }) => type === "config_changed")) await stream.next("config_changed");
      expectEvents(recorded, stream.events, where);
    }
  },
);

test("each of gptme's routes is in the OpenAPI document or is a JSON 404, and the document has no other", async () => {
  const { call, sandbox } = await createServedWorld();
  const { body: document } = await call("GET", "/api/docs/openapi.json");
  expect(JSON.parse((await sandbox.run("segue-server", ["openapi"])).stdout)).toEqual(document);
  const plain = (path) => path.replace(/<[^>]+>|\{\w+\}/g, "1");
  const served = new Map(Object.entries(document.paths).map(([path, methods]) => [plain(path), Object.keys(methods)]));
  const theirs = new Map(Object.entries(load("routes")).map(([path, methods]) => [plain(path), methods]));

  for (const [path, methods] of served)
    expect(theirs.get(path)).toEqual(expect.arrayContaining(methods.map((method) => method.toUpperCase())));
  for (const [path, [method]] of theirs) {
    if (served.has(path) || !path.startsWith("/api")) continue;
    expect(await call(method, path), path).toEqual({
      status: 404,
      body: { error: expect.stringContaining("no route") },
    });
  }
  const step = document.paths["/api/v2/conversations/{id}/step"].post.requestBody.content["application/json"].schema;
  expect(step).toMatchObject({ required: ["session_id"], properties: { session_id: { type: "string" } } });
});
