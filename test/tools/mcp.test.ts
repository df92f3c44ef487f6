import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { callsOf } from "../../src/protocol/calls/split.ts";
import { plainSchema } from "../../src/tools/mcp/schema.ts";
import { McpServers } from "../../src/tools/mcp/servers.ts";
import { DEFAULT_TOOLS, offeredTools, selectTools } from "../../src/tools/selection.ts";
import { answer } from "../support/mcp-server.mjs";
import { isAlive } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";

const server = (name, settings) => ({ name, enabled: true, args: [], env: {}, headers: {}, ...settings });
const script = join(import.meta.dirname, "../support/mcp-server.mjs");
const local = server("local", { command: process.execPath, args: [script], env: { OWN: "setting" } });

async function connected() {
  const box = await createToolbox({ env: { GPTME_SERVER_TOKEN: "secret" } });
  await box.toolbox.connectMcp([local]);
  return box;
}

test("a stdio server's tools ask, run, and give text, errors and images", async () => {
  const { prepare, run, call, tool, seen } = await connected();
  const echo = await prepare("mcp__local__echo", tool("mcp__local__echo").fromText("", '{"text": "hi"}'));
  expect([echo.harmless, echo.grant, seen.warnings]).toEqual([false, { tool: "mcp__local__echo" }, []]);
  expect(tool("mcp__local__echo").example.body).toBe('{\n  "text": <optional string>\n}');
  expect(await run(echo)).toMatchObject({ status: "ok", content: "echo hi" });
  expect(await call("mcp__local__fail", {})).toMatchObject({ status: "failed", content: "Error: no good" });
  expect((await call("mcp__local__picture", {})).files.map(existsSync)).toEqual([true]);
  const env = JSON.parse((await call("mcp__local__env", {})).content);
  expect([env.OWN, env.GPTME_SERVER_TOKEN]).toEqual(["setting", undefined]);

  const interrupt = new AbortController();
  const hanging = run(await prepare("mcp__local__hang", {}), interrupt.signal);
  interrupt.abort();
  expect((await hanging).status).toBe("interrupted");
});

test("tool names are distinct and valid for providers, and the selection decides which are offered", async () => {
  const { toolbox } = await connected();
  const offered = (value) =>
    offeredTools(selectTools([value], DEFAULT_TOOLS, ["local"]), toolbox).tools.map(({ name }) => name);
  const names = offered("local");
  expect(new Set(names.filter((name) => /^[a-z][\w-]{0,63}$/.test(name))).size).toBe(10);
  expect(offered("-shell")).toEqual(expect.arrayContaining(names));
  expect(["none", "read-only", "local.echo"].map(offered)).toEqual([[], ["read"], ["mcp__local__echo"]]);
  for (const tools of [DEFAULT_TOOLS, ["local.*"]]) {
    const reply = { role: "assistant", content: "```mcp__local__echo\n{}\n```\n" };
    expect(callsOf(reply, { toolFormat: "markdown", tools })).toMatchObject([{ tool: "mcp__local__echo" }]);
  }
});

async function serve(handle) {
  const http = createServer(handle).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => http.close().closeAllConnections());
  return { http, url: `http://127.0.0.1:${http.address().port}/mcp` };
}

test("an HTTP server gets the configured headers", async () => {
  const { url } = await serve(async (request, response) => {
    if (request.headers["x-key"] !== "dummy") return response.writeHead(403).end("wrong key");
    if (request.method !== "POST") return response.writeHead(405).end();
    const reply = answer(await json(request));
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  });
  const { toolbox, call, seen } = await createToolbox();
  await toolbox.connectMcp([server("web", { url, headers: { "x-key": "dummy" } }), server("keyless", { url })]);
  expect((await call("mcp__web__echo", { text: "hi" })).content).toBe("echo hi");
  expect(seen.warnings).toEqual([expect.stringMatching(/keyless failed.*wrong key/)]);
});

test("a server that cannot start, or dies, is a warning with its cause", async () => {
  const { toolbox, call, seen } = await createToolbox();
  const quitter = server("quitter", { command: "sh", args: ["-c", "echo needs a key >&2"] });
  await toolbox.connectMcp([server("absent", { command: "/nonexistent/program" }), quitter, local]);
  expect(toolbox.mcpStatus()).toEqual([
    { name: "absent", state: "failed", tools: 0, error: expect.stringContaining("/nonexistent/program") },
    { name: "quitter", state: "failed", tools: 0, error: expect.stringContaining("needs a key") },
    { name: "local", state: "connected", tools: 10 },
  ]);
  await expect(call("mcp__local__crash", {})).rejects.toThrow("out of luck");
  expect([toolbox.mcpStatus()[2].state, seen.warnings.length]).toEqual(["lost", 3]);
  expect((await call("mcp__local__echo", { text: "again" })).content).toBe("echo again");
  expect([toolbox.mcpStatus()[2].state, seen.warnings.length]).toEqual(["connected", 3]);
});

test("a server is given the workspace as its root, and follows it when it is made again", async () => {
  const { call, sandbox } = await connected();
  const isThere = async () =>
    (await call("mcp__local__place", {})).content === `${statSync(sandbox.workspace).ino} file://${sandbox.workspace}`;
  await expect.poll(isThere).toBe(true);
  renameSync(sandbox.workspace, join(sandbox.root, "old"));
  mkdirSync(sandbox.workspace);
  await expect.poll(isThere).toBe(true);
});

test("an HTTP server is reconnected, and no call that it took is sent again", async () => {
  const seenThere = { session: 0, calls: [], isUp: false };
  const { url } = await serve(async (request, response) => {
    if (!seenThere.isUp) return request.socket.destroy();
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    if (message.method === "initialize") response.setHeader("mcp-session-id", ++seenThere.session);
    else if (request.headers["mcp-session-id"] !== `${seenThere.session}`) return response.writeHead(404).end();
    if (message.method === "tools/call") seenThere.calls.push(message.params.name);
    if (message.params?.name === "hang") {
      seenThere.isUp = false;
      return response.writeHead(200, { "content-type": "text/event-stream" }).write(":\n\n", () => response.destroy());
    }
    const reply = answer(message);
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  });
  const { toolbox, call } = await createToolbox();
  await toolbox.connectMcp([server("web", { url })]);
  expect(toolbox.mcp).toEqual([]);
  seenThere.isUp = true;
  toolbox.retryRemoteMcp();
  await expect.poll(() => toolbox.mcpStatus()[0].state).toBe("connected");

  seenThere.session++;
  expect((await call("mcp__web__echo", { text: "a" })).content).toBe("echo a");
  await expect(call("mcp__web__hang", {})).rejects.toThrow("may have taken effect");
  await expect(call("mcp__web__echo", {})).rejects.toThrow("not sent, since web is down");
  seenThere.isUp = true;
  expect((await call("mcp__web__echo", { text: "b" })).content).toBe("echo b");
  expect(seenThere.calls).toEqual(["echo", "hang", "echo"]);
});

test("a server with only the older SSE transport works, also after its stream has ended", async () => {
  let stream = null;
  const { url } = await serve(async (request, response) => {
    if (request.headers["x-key"] !== "dummy") return response.writeHead(403).end();
    if (request.method === "GET") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      return stream.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.url !== "/messages") return response.writeHead(405).end();
    const reply = answer(await json(request));
    response.writeHead(202).end();
    if (reply) stream.write(`data: ${reply}\n\n`);
  });
  const { toolbox, call } = await createToolbox();
  await toolbox.connectMcp([server("old", { url, headers: { "x-key": "dummy" } })]);
  expect((await call("mcp__old__echo", { text: "a" })).content).toBe("echo a");
  stream.end();
  await expect.poll(() => toolbox.mcpStatus()[0].state).toBe("lost");
  expect((await call("mcp__old__echo", { text: "b" })).content).toBe("echo b");
});

test("a schema with a choice at its root is offered as one plain object", async () => {
  const { tool } = await connected();
  const [text, number] = [{ type: "string" }, { type: "number" }];
  expect(tool("mcp__local__fail").parameters).toEqual({
    type: "object",
    description: "Give {text?} or {code?}.",
    properties: { text, code: number },
    required: [],
  });
  const schema = plainSchema({
    allOf: [{ $ref: "#/$defs/base" }, { $ref: "#/$defs/loop" }],
    oneOf: [
      { properties: { kind: { const: "a" }, path: text }, required: ["kind", "path"] },
      { properties: { kind: { const: "b" }, to: { $ref: "#/oneOf/0/properties/path" } }, required: ["kind"] },
    ],
    $defs: { base: { properties: { id: number }, required: ["id"] }, loop: { $ref: "#/$defs/loop" } },
  });
  expect(Object.keys(schema).sort()).toEqual(["$defs", "description", "properties", "required", "type"]);
  expect(schema).toMatchObject({
    description: 'Give {kind="a", path} or {kind="b", to?}.',
    required: ["id", "kind"],
    properties: {
      id: number,
      kind: { anyOf: [{ const: "a" }, { const: "b" }] },
      to: { $ref: "#/$defs/oneOf0/properties/path" },
    },
    $defs: { oneOf0: { properties: { path: text } } },
  });
});

test("a server that never answers is waited for only so long, and is ended on close", async () => {
  const { sandbox, pidIn } = await createToolbox();
  const warnings = [];
  const options = { workspace: sandbox.workspace, env: () => sandbox.env, outputs: sandbox.root, patienceMs: 50 };
  const servers = new McpServers({ ...options, warn: (text) => warnings.push(text) });
  onTestFinished(() => servers.close());
  await servers.connect([server("mute", { command: "sh", args: ["-c", "echo $$ > pid; exec sleep 600"] })]);
  const pid = await pidIn("pid");
  await servers.close();
  expect([warnings, isAlive(pid)]).toEqual([[expect.stringContaining("mute has not answered")], false]);
});

test("a new set keeps the servers that are the same, and ends the others", async () => {
  const { toolbox, pidIn } = await connected();
  const pid = await pidIn("mcp.pid");
  await toolbox.connectMcp([{ ...local }]);
  expect([await pidIn("mcp.pid"), isAlive(pid)]).toEqual([pid, true]);
  await toolbox.connectMcp([]);
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect(toolbox.mcp).toEqual([]);
});
