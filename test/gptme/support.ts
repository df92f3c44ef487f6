import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { openTerminal } from "../support/pty.ts";
import { freePort } from "../support/sandbox.ts";

export const venv = process.env.SEGUE_TEST_GPTME;
if (!venv) throw new Error('Run "test/gptme/install FOLDER", and set SEGUE_TEST_GPTME to that folder.');

export const CURRENT = "0.35.1";
export const OLDEST = "0.33.0";
export const VERSIONS = [CURRENT, OLDEST];

export const callsAndResults = ({ body: { messages } }) => ({
  calls: messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
  results: messages.flatMap(({ tool_call_id }) => tool_call_id ?? []),
});

/** What gptme must keep of a message when it writes the log again. */
export const kept = ({ role, content, call_id, metadata }) => ({ role, content, call_id, metadata });

/** Stands where the internet would be, and fails the test if gptme asks it for anything. */
async function deadEnd() {
  const asked = [];
  const proxy = createServer(({ url }, response) => {
    asked.push(url);
    response.destroy();
  }).on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.destroy();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close().closeAllConnections();
    expect(asked).toEqual([]);
  });
  return `http://127.0.0.1:${proxy.address().port}`;
}

/**
 * The scripted model holds requests to the rules of strict chat templates, which gptme's system messages break. This
 * passes a request on without them, so that all else in it is still checked, such as the pairing of calls.
 */
async function relayTo(baseUrl, requests) {
  const relay = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const body = JSON.parse(await readText(request));
    const spoken = body.messages.filter(({ role }) => role !== "system");
    const messages = spoken.filter(({ role }, at) => role === "tool" || role !== spoken[at + 1]?.role);
    if (messages.at(-1).role === "assistant") messages.push({ role: "user", content: "A result." });
    if (JSON.stringify(body.messages).includes("NO_NAME"))
      messages.splice(0, Infinity, { role: "user", content: "Write a title" });
    else requests.push(body);
    const answer = await fetch(new URL(request.url, baseUrl), {
      method: "POST",
      body: JSON.stringify({ ...body, messages }),
    });
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") }).end(await answer.text());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}/v1`;
}

/** A real gptme in a test's sandbox, with the same folders and scripted model as Segue there. */
export async function gptmeIn(sandbox, version = CURRENT) {
  const proxy = await deadEnd();
  const requests = [];
  const own = {
    OPENAI_BASE_URL: await relayTo(sandbox.env.OPENAI_BASE_URL, requests),
    GPTME_TIKTOKEN_TIMEOUT: "0",
    GPTME_TELEMETRY_ENABLED: "false",
    ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: "127.0.0.1,localhost" },
    // With a key for a hosted provider, gptme might turn to it.
    ...{ OPENAI_API_KEY: "", ANTHROPIC_API_KEY: "" },
    ...(version === OLDEST && { PYTHONPATH: join(venv, "oldest") }),
  };
  const bin = (name) => join(venv, "bin", name);
  const start = (name, args) => {
    const options = { cwd: sandbox.workspace, env: { ...sandbox.env, ...own }, stdio: ["ignore", "pipe", "pipe"] };
    const child = spawn(bin(name), args, options);
    sandbox.own(child.pid);
    return Promise.all([once(child, "close"), readText(child.stdout), readText(child.stderr)]).then(
      ([[code], stdout, stderr]) => ({ code, stdout, stderr }),
    );
  };
  const terminal = (args) => openTerminal(sandbox, bin("gptme"), args, { env: own });
  return {
    terminal,
    /** What gptme asked of the model, with its system messages. */
    requests,
    run: (...args) => start("gptme", args),
    /** One turn, in a terminal: with none, gptme nudges the model to go on. */
    async say(id, prompt, flags = []) {
      const { exited, text } = terminal(["--name", id, "-y", ...flags, prompt, "-", "/exit"]);
      expect(await exited, text()).toBe(0);
    },
    async script(name, ...args) {
      const { code, stdout, stderr } = await start("python", [join(import.meta.dirname, name), ...args]);
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    },
    async serve() {
      const port = await freePort();
      const url = `http://127.0.0.1:${port}`;
      void start("gptme-server", ["serve", "--host", "127.0.0.1", "--port", `${port}`]);
      await expect.poll(async () => (await fetch(`${url}/api/v2/version`)).status).toBe(200);
      return url;
    },
  };
}
