import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/protocol/limits.ts";
import { webRoutes } from "../../src/protocol/web.ts";
import { admissionOf, bindingOf, portsToTry } from "../../src/server/address.ts";
import { Credentials } from "../../src/server/credentials.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { shellCall } from "../support/world.ts";
import { at, createServedWorld, listen, openSocket, raw } from "./support.ts";

const LIST = "/api/v2/conversations";

function handshake(server, options) {
  const socket = openSocket(server, "any", "join", options);
  return new Promise((resolve) => {
    socket.on("open", () => resolve(101));
    socket.on("unexpected-response", (_, response) => resolve(response.statusCode));
  });
}

test("no token, a foreign Origin and a foreign Host are refused, on HTTP and WebSocket alike", async () => {
  const server = await startServer(await createSandbox());
  const { port } = new URL(server.url);
  const cases = [
    [200, {}],
    [200, { headers: { origin: server.url } }],
    // Through an SSH tunnel from another local port.
    [200, { headers: { host: "localhost:9", origin: "http://localhost:9" } }],
    [401, { token: "" }],
    [401, { token: `${server.token}x` }],
    [403, { headers: { origin: "https://other.example" } }],
    [403, { headers: { origin: "http://127.0.0.1:9" } }],
    [403, { headers: { origin: "null" } }],
    [403, { headers: { host: `other.example:${port}`, origin: `http://other.example:${port}` } }],
    [403, { headers: { host: "127.0.0.1.other.example" } }],
    [403, { headers: { host: "192.0.2.7" } }],
  ];
  for (const [status, options] of cases) {
    const { token = server.token } = options;
    const headers = { ...(token ? { authorization: `Bearer ${token}` } : {}), ...options.headers };
    for (const path of [LIST, webRoutes.conversations]) {
      const answer = await raw(server, path, { headers });
      expect([answer.status, answer.headers["access-control-allow-origin"]], JSON.stringify(options)).toEqual([
        status,
        undefined,
      ]);
    }
    expect(await handshake(server, options), JSON.stringify(options)).toBe(status === 200 ? 101 : status);
  }
  expect((await raw(server, "/", { headers: { host: "other.example" } })).status).toBe(403);
});

test("every route that is not declared open needs the token, and the UI's own take no cookie", async () => {
  const server = await startServer(await createSandbox());
  const { paths } = await (await server.fetch("/api/docs/openapi.json")).json();
  const open = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods)) {
      const { status } = await raw(server, path.replace(/\{\w+\}/g, "1"), { method: method.toUpperCase() });
      if (status !== 401) open.push(`${method} ${path}`);
    }
  }
  expect(open).toEqual([
    "get /api/v2/version",
    "get /api/v2",
    "get /api/v2/config",
    "delete /api/v2/auth/cookie",
    "get /api/docs/openapi.json",
  ]);

  const headers = { cookie: `gptme_auth=${server.token}` };
  const { codes, defaults, conversations, conversation, file, lifeline, news } = webRoutes;
  for (const path of [defaults, conversations, conversation("a"), file("a", 0, 0), lifeline, news]) {
    expect((await raw(server, path, { headers })).status, path).toBe(401);
  }
  for (const path of [codes, conversations])
    expect((await raw(server, path, { method: "POST", headers })).status).toBe(401);
  expect(await handshake(server, { token: "", headers })).toBe(401);
});

test("--cors-origin and --allowed-hosts let in what they name, and nothing else", async () => {
  const args = ["--cors-origin", "https://ui.example/,tauri://localhost", "--allowed-hosts", "Agent.Example"];
  const server = await startServer(await createSandbox(), args);
  const ask = (headers, method) =>
    raw(server, LIST, { method, headers: { authorization: `Bearer ${server.token}`, ...headers } });

  const preflight = await raw(server, LIST, {
    method: "OPTIONS",
    headers: {
      origin: "https://ui.example",
      "access-control-request-headers": "authorization",
      "access-control-request-private-network": "true",
    },
  });
  expect(preflight).toMatchObject({
    status: 204,
    headers: {
      "access-control-allow-origin": "https://ui.example",
      "access-control-allow-headers": "authorization",
      "access-control-allow-private-network": "true",
    },
  });
  expect(await ask({ origin: "tauri://localhost", authorization: "Bearer no" })).toMatchObject({
    status: 401,
    headers: { "access-control-allow-origin": "tauri://localhost" },
  });
  expect((await ask({ origin: "https://ui.example.org" }, "OPTIONS")).status).toBe(403);
  expect((await ask({ host: "agent.example", origin: "https://agent.example" })).status).toBe(200);
  expect((await ask({ origin: "https://agent.example" })).status).toBe(200);
  expect((await ask({ host: "agent.example", origin: "https://agent.example:8443" })).status).toBe(403);
  expect(server.output.stdout).toMatch(/^https:\/\/agent\.example\/#code=\S+\n[█▀▄ ]{20}/m);
});

test("with --cors-origin '*' any page may bring the token, but cannot ride on the cookie", async () => {
  const server = await startServer(await createSandbox(), ["--cors-origin", "*"]);
  const origin = "http://127.0.0.1:9";
  expect((await raw(server, LIST, { headers: { origin, authorization: `Bearer ${server.token}` } })).status).toBe(200);
  expect((await raw(server, LIST, { headers: { origin, cookie: `gptme_auth=${server.token}` } })).status).toBe(401);
});

test("the generated token is private, outlasts the server, and is never printed", async () => {
  const sandbox = await createSandbox({ GPTME_DISABLE_AUTH: "1" });
  const server = await startServer(sandbox, ["serve", "-v"]);
  expect((await raw(server, `${LIST}?token=${server.token}`)).status).toBe(200);
  expect((await raw(server, LIST)).status).toBe(401);
  const { code, stdout, stderr } = await server.stop();

  expect(code).toBe(0);
  expect(stderr).toContain(`GET ${LIST} 200`);
  expect(stderr).toContain("GPTME_DISABLE_AUTH is ignored");
  expect(stdout + stderr).not.toContain(server.token);
  expect(statSync(join(sandbox.places.data, "server-token")).mode & 0o777).toBe(0o600);
  expect((await sandbox.run("segue-server", ["token"])).stdout).toBe(`${server.token}\n`);
  expect(sandbox.daemons()).toEqual([]);

  sandbox.write(join(sandbox.places.data, "server-token"), "\ufeffby-hand\r\n");
  expect((await sandbox.run("segue-server", ["token"])).stdout).toBe("by-hand\n");
});

test("a given token reaches neither the disk nor the agent's shell", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld({
    GPTME_SERVER_TOKEN: "given-secret",
    MARK: "seen",
  });
  model.reply(shellCall("env > env.txt"), "Done.");
  const events = await listen(server, "a", await create("a"));
  await call("POST", at("a", "/step"), { session_id: events.session, message: "go", auto_confirm: true });
  await events.next("tool_complete");

  const env = readFileSync(join(sandbox.workspace, "env.txt"), "utf8");
  expect(env).toContain("MARK=seen");
  expect(env + readFileSync(join(sandbox.places.runtime, "server.json"), "utf8")).not.toContain("given-secret");
  expect(existsSync(join(sandbox.places.data, "server-token"))).toBe(false);
});

test("a link's code gives the token once, for ten minutes, and is no token itself", async () => {
  const server = await startServer(await createSandbox());
  const code = server.link.split("#code=")[1];
  const redeem = () => fetch(server.url + webRoutes.session, { method: "POST", body: JSON.stringify({ code }) });
  expect((await raw(server, `${LIST}?token=${code}`)).status).toBe(401);
  expect(await (await redeem()).json()).toEqual({ token: server.token });
  expect((await redeem()).status).toBe(401);

  const credentials = new Credentials("token");
  expect(credentials.redeem(credentials.mintCode(0), 599_999)).toBe("token");
  expect(() => credentials.redeem(credentials.mintCode(0), 600_000)).toThrow("ten minutes");
});

test("the UI comes under a strict CSP, and no id or path leaves its folder", async () => {
  const { sandbox, server, call, create } = await createServedWorld();
  const page = await server.fetch("/chat/a");
  expect(page.headers.get("content-security-policy")).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/,
  );
  const script = await server.fetch(/\/assets\/[^"]+\.js/.exec(await page.text())[0]);
  expect(Object.fromEntries(script.headers)).toMatchObject({
    "content-encoding": "gzip",
    "x-content-type-options": "nosniff",
  });

  const headers = { authorization: `Bearer ${server.token}` };
  for (const path of ["/assets/../../server.cjs", "/assets/..%2f..%2fserver.cjs", "/../server.cjs"]) {
    expect((await raw(server, path, { headers })).status, path).toBe(404);
  }
  for (const id of ["..%2Fout", "a%5Cb", "a%00", "%20a", "x".repeat(256)]) {
    for (const method of ["PUT", "GET", "DELETE"])
      expect((await raw(server, `${LIST}/${id}`, { method, headers })).status, id).toBe(400);
  }

  await create("a");
  const secret = sandbox.write(join(sandbox.home, "secret.png"), "secret");
  symlinkSync(secret, join(sandbox.workspace, "link.png"));
  for (const file of [secret, "../home/secret.png", "link.png", "https://other.example/a.png"]) {
    expect((await call("POST", at("a"), { role: "user", content: "look", files: [file] })).status, file).toBe(400);
  }
  sandbox.write("page.html", "<script>1</script>");
  expect((await call("POST", at("a"), { role: "user", content: "look", files: ["page.html"] })).status).toBe(200);
  expect((await server.fetch(webRoutes.file("a", 1, 0))).headers.get("content-type")).toBe("application/octet-stream");

  sandbox.write(
    join(sandbox.folder("b"), "conversation.jsonl"),
    `${JSON.stringify({ role: "user", content: "", files: [secret] })}\n`,
  );
  expect((await server.fetch(webRoutes.file("b", 0, 0))).status).toBe(404);
  expect(readdirSync(sandbox.places.logs)).toEqual(["a", "b"]);
});

test("a body past the limit gets 413 at once, and a malformed one 400, and neither changes anything", async () => {
  const { sandbox, server, call } = await createServedWorld();
  const log = readFileSync(join(sandbox.recorded("rename"), "conversation.jsonl"), "utf8");
  const headers = { authorization: `Bearer ${server.token}` };

  const announced = request(server.url + at("rename"), {
    method: "POST",
    headers: { ...headers, "content-length": limits.frame + 1 },
  });
  announced.on("error", () => {}).flushHeaders();
  expect((await once(announced, "response"))[0].statusCode).toBe(413);
  announced.destroy();
  const endless = request(server.url + webRoutes.session, { method: "POST" }).on("error", () => {});
  endless.write(Buffer.alloc(1024 * 1024 + 1));
  expect((await once(endless, "response"))[0].statusCode).toBe(413);
  endless.destroy();
  expect((await call("POST", at("rename"), { role: "user", content: "x".repeat(limits.message + 1) })).status).toBe(
    413,
  );

  const deep = `{"config":{"env":${'{"a":'.repeat(5000)}1${"}".repeat(5000)}}}`;
  const latin1 = Buffer.from('{"role":"user","content":"é","prompt":"é"}', "latin1");
  for (const body of ["{", "[]", "null", deep, latin1, '{"role":"user","content":1,"prompt":1}']) {
    expect((await raw(server, at("rename"), { method: "POST", headers, body })).status).toBe(400);
    expect((await raw(server, at("new"), { method: "PUT", headers, body })).status).toBe(400);
  }
  for (const json of [
    { messages: [{ role: "user", content: "a", timestamp: "yesterday" }] },
    { config: { chat: { workspace: "/no/such/folder" } } },
    { config: { chat: { model: "nobody/model" } } },
    { config: { chat: { stream: "yes" } } },
  ]) {
    expect((await call("PUT", at("new"), json)).status, JSON.stringify(json)).toBe(400);
  }
  expect(readdirSync(sandbox.places.logs)).toEqual(["rename"]);
  expect(readFileSync(join(sandbox.folder("rename"), "conversation.jsonl"), "utf8")).toBe(log);
  expect((await raw(server, at("new"), { method: "PUT", headers, body: '\ufeff{\r\n"prompt":"é"}' })).status).toBe(200);
});

test("a wrong flag or setting exits 2 with its cause, and a taken port exits 1", async () => {
  const sandbox = await createSandbox();
  for (const [args, env, cause] of [
    [["--webui-dir", "x"], {}, "--webui-dir is a gptme-server flag that Segue lacks"],
    [["--prot", "1"], {}, "Did you mean --port?"],
    [["tokn"], {}, "too many arguments"],
    [[], { GPTME_SERVER_PORT: "http" }, 'GPTME_SERVER_PORT is "http"'],
    [["--cors-origin", "ui.example"], {}, "Expected an origin"],
    [["--model", "nobody/model"], {}, "nobody"],
    [["--tools", "hammer"], {}, "hammer"],
  ]) {
    expect(await sandbox.run("segue-server", args, { env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  }
  await startServer(sandbox);
  expect(await sandbox.run("segue-server")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another program does"),
  });
});

test("loopback is the default, and only a server started on demand may leave the default port", () => {
  const binding = bindingOf({}, { GPTME_SERVER_HOST: "", GPTME_SERVER_PORT: "" });
  expect(binding.host).toBe("127.0.0.1");
  expect(admissionOf({}, {}, binding).ownNames()).toEqual(["127.0.0.1"]);
  expect([portsToTry(binding, false), portsToTry(binding, true)]).toEqual([[5700], [5700, 0]]);
  expect(portsToTry(bindingOf({}, { GPTME_SERVER_PORT: "81" }), true)).toEqual([81]);
});

test("binding beyond loopback warns, and shows the link as a QR code", async () => {
  const server = await startServer(await createSandbox(), ["--host", "0.0.0.0"]);
  const { stdout, stderr } = await server.stop();
  expect(server.url).toContain("127.0.0.1");
  expect(stderr).toContain("other machines can reach this server");
  expect(stdout).toMatch(/From another device:\nhttp\S+#code=\S+\n[█▀▄ ]{20}/);
});

test("the server exits with the process that it watches, and one started on demand exits once unused", async () => {
  const sandbox = await createSandbox();
  const watched = spawn("sleep", ["600"]);
  sandbox.own(watched.pid);
  const server = await startServer(sandbox, ["--watch-pid", `${watched.pid}`]);
  watched.kill();
  expect((await server.done).code).toBe(0);
  expect((await sandbox.run("segue-server", ["--on-demand=0.1"])).code).toBe(0);
  expect(existsSync(join(sandbox.places.runtime, "server.json"))).toBe(false);
});
