import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";
import { expect, onTestFinished } from "vitest";
import { program as built } from "../support/sandbox.ts";

const schemaFile = createRequire(import.meta.url).resolve("@agentclientprotocol/sdk/schema/v1/schema.json");
const schema = JSON.parse(readFileSync(schemaFile, "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ $defs: schema.$defs }, "acp");

/** The whole schema lets any object pass as an extension, so a message is checked against its own method's shape. */
function shapeOf(method, kind) {
  return Object.keys(schema.$defs).find((name) => schema.$defs[name]["x-method"] === method && name.endsWith(kind));
}

/** What is wrong with a line from the agent; `null` if nothing is. `asked` gives the method of each request's id. */
export function faultOf(line, asked) {
  const message = JSON.parse(line);
  const [shape, value] = message.method
    ? [shapeOf(message.method, "id" in message ? "Request" : "Notification"), message.params]
    : message.error
      ? ["Error", message.error]
      : [shapeOf(asked.get(message.id), "Response"), message.result];
  if (message.jsonrpc !== "2.0" || !shape) return `Not of the protocol: ${line}`;
  return ajv.validate(`acp#/$defs/${shape}`, value) ? null : `${ajv.errorsText()}: ${line}`;
}

export const text = (words) => ({ type: "text", text: words });

/**
 * The built `segue-acp`, driven by the SDK's client. The test fails if any line that the program wrote breaks the
 * published schema, or if it wrote to standard error.
 */
export async function openEditor(sandbox, { abilities = {}, program = built("segue-acp") } = {}) {
  const child = spawn(program, { cwd: sandbox.home, env: sandbox.env });
  sandbox.own(child.pid);
  const done = once(child, "close").then(([code]) => ({ code }));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (chunk) => {
      output[stream] += chunk;
    });
  }
  child.stdin.on("error", () => {});
  const asked = new Map();
  const updates = [];
  const requests = [];
  const encoder = new TextEncoder();
  const toAgent = new WritableStream({
    write(bytes) {
      const { id, method } = JSON.parse(new TextDecoder().decode(bytes));
      if (method) asked.set(id, method);
      child.stdin.write(bytes);
    },
  });
  const fromAgent = new ReadableStream({
    start(controller) {
      child.stdout.on("data", (chunk) => controller.enqueue(encoder.encode(chunk)));
      child.stdout.on("end", () => controller.close());
    },
  });
  const waitForUser = ({ method, params, signal }) =>
    new Promise((answer) => {
      const pick = (optionId) => answer({ outcome: { outcome: "selected", optionId } });
      const fill = (value) => answer({ action: "accept", content: { answer: value } });
      requests.push({ method, ...params, signal, answer, pick, fill });
    });
  const { agent } = client({ name: "test" })
    .onNotification(
      "session/update",
      ({ params }) => void updates.push({ sessionId: params.sessionId, ...params.update }),
    )
    .onRequest("session/request_permission", waitForUser)
    .onRequest("elicitation/create", waitForUser)
    .connect(ndJsonStream(toAgent, fromAgent));
  const lines = () => output.stdout.split("\n").slice(0, -1);
  onTestFinished(() => {
    expect(lines().flatMap((line) => faultOf(line, asked) ?? [])).toEqual([]);
    expect(output.stderr).toBe("");
  });

  const threadOf = (sessionId, opened, since) => {
    const own = () => updates.slice(since).filter((update) => update.sessionId === sessionId);
    const all = (kind) => own().filter(({ sessionUpdate }) => sessionUpdate === kind);
    const thread = {
      ...opened,
      id: sessionId,
      all,
      last: (kind) => all(kind).at(-1),
      /** Each message as `user: …`, `agent: …` or `thought: …`, and each call as `call: title`, in order. */
      shown: () => shownOf(own()),
      text: () => thread.shown().join("\n"),
      waitFor: (words) => expect.poll(thread.text).toContain(words),
      /** Each call, with its updates folded in. */
      calls: () =>
        all("tool_call").map((call) =>
          Object.assign(
            {},
            call,
            ...all("tool_call_update").filter(({ toolCallId }) => toolCallId === call.toolCallId),
          ),
        ),
      request: (method, params) => agent.request(method, { sessionId, ...params }),
      async prompt(...blocks) {
        const prompt = blocks.map((block) => (typeof block === "string" ? text(block) : block));
        return (await thread.request("session/prompt", { prompt })).stopReason;
      },
      cancel: () => agent.notify("session/cancel", { sessionId }),
    };
    return thread;
  };
  const place = { cwd: sandbox.workspace, mcpServers: [] };
  return {
    child,
    done,
    agent,
    lines,
    introduction: await agent.request("initialize", { protocolVersion: 1, clientCapabilities: abilities }),
    async begin(more) {
      const opened = await agent.request("session/new", { ...place, ...more });
      return threadOf(opened.sessionId, opened, 0);
    },
    async load(sessionId, method = "session/load") {
      const since = updates.length;
      return threadOf(sessionId, await agent.request(method, { ...place, sessionId }), since);
    },
    async nextRequest() {
      await expect.poll(() => requests.length).toBeGreaterThan(0);
      return requests.shift();
    },
  };
}

const SPEAKERS = { user_message_chunk: "user", agent_message_chunk: "agent", agent_thought_chunk: "thought" };

export function shownOf(updates) {
  const items = [];
  for (const { sessionUpdate, messageId, content, title } of updates) {
    const speaker = SPEAKERS[sessionUpdate];
    if (sessionUpdate === "tool_call") items.push({ speaker: "call", words: title });
    if (!speaker) continue;
    if (items.at(-1)?.messageId !== messageId) items.push({ speaker, messageId, words: "" });
    items.at(-1).words += content.text ?? `<${content.name}>`;
  }
  return items.map(({ speaker, words }) => `${speaker}: ${words.trim()}`);
}
