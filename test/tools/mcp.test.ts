import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { callsOf } from "../../src/protocol/calls/split.ts";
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
  expect(new Set(names.filter((name) => /^[a-z][\w-]{0,63}$/.test(name))).size).toBe(9);
  expect(offered("-shell")).toEqual(expect.arrayContaining(names));
  expect(["none", "read-only", "local.echo"].map(offered)).toEqual([[], ["read"], ["mcp__local__echo"]]);
  for (const tools of [DEFAULT_TOOLS, ["local.*"]]) {
    const reply = { role: "assistant", content: "```mcp__local__echo\n{}\n```\n" };
    expect(callsOf(reply, { toolFormat: "markdown", tools })).toMatchObject([{ tool: "mcp__local__echo" }]);
  }
});

test("an HTTP server gets the configured headers", async () => {
  const http = createServer(async (request, response) => {
    if (request.headers["x-key"] !== "dummy") return response.writeHead(403).end("wrong key");
    if (request.method !== "POST") return response.writeHead(405).end();
    const reply = answer(await json(request));
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => http.close().closeAllConnections());
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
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
    { name: "absent", tools: 0, error: expect.stringContaining("/nonexistent/program") },
    { name: "quitter", tools: 0, error: expect.stringContaining("needs a key") },
    { name: "local", tools: 9 },
  ]);
  await expect(call("mcp__local__crash", {})).rejects.toThrow("out of luck");
  expect([toolbox.mcp, seen.warnings.length]).toEqual([[], 3]);
});

test("a server that never answers is waited for only so long, and is ended on close", async () => {
  const { sandbox, pidIn } = await createToolbox();
  const warnings = [];
  const options = { workspace: sandbox.workspace, env: sandbox.env, outputs: sandbox.root, patienceMs: 50 };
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
