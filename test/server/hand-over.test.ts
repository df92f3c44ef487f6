import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readServerRecord, stopStartedServer } from "../../src/client/server-record.ts";
import { openBrowser } from "../../src/handover/web/browser.ts";
import { handToWeb } from "../../src/handover/web/hand-over.ts";
import { webRoutes } from "../../src/protocol/web.ts";
import { FolderLock, lockHolder } from "../../src/store/lock.ts";
import { gate } from "../support/model-server.ts";
import { createSandbox, freePort, isAlive } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, hostsOf, siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";
import { openTab } from "./support.ts";

const ID = "my chat";
const CHECKS = ["/api/v2/version", "/", "/api/v2/conversations/my%20chat?limit=1"];

/** A terminal's view of a conversation, with a browser that notes each link and whether the lock was free then. */
async function createScene(env = {}) {
  const { model, sandbox } = await createWorld(env);
  const notes = join(sandbox.root, "opened");
  const script = `#!${process.execPath}
    const { status } = require("node:child_process").spawnSync("flock", ["-n", ${JSON.stringify(join(sandbox.folder(ID), ".lock"))}, "true"], { env: { PATH: "/usr/bin:/bin:" + process.env.PATH } });
    require("node:fs").appendFileSync(${JSON.stringify(notes)}, JSON.stringify({ link: process.argv[2], free: status === 0 }) + "\\n");`;
  sandbox.env.BROWSER = sandbox.write(join(sandbox.root, "my browser"), script);
  chmodSync(sandbox.env.BROWSER, 0o755);
  const link = await attach(sandbox, ID);
  const lines = [];
  const givingUp = new AbortController();
  onTestFinished(() => givingUp.abort());
  const opened = () =>
    existsSync(notes)
      ? readFileSync(notes, "utf8")
          .split("\n")
          .filter(Boolean)
          .map((line) => JSON.parse(line))
      : [];
  function hand(more = {}) {
    const handing = handToWeb({
      site: siteOf(sandbox, more),
      hosts: hostsOf(sandbox, more),
      link,
      say: (line) => lines.push(line),
      signal: givingUp.signal,
    });
    handing.catch(() => {});
    return handing;
  }
  async function expectRefusal(more, message) {
    await expect(hand(more)).rejects.toThrow(message);
    expect(opened()).toEqual([]);
    expect(lockHolder(sandbox.folder(ID))).toBe(sandbox.hostPid(ID));
    expect(link.status.kind).toBe("live");
  }
  const servers = () => sandbox.daemons().filter(({ url }) => url);
  return { model, sandbox, link, lines, givingUp, opened, hand, expectRefusal, servers };
}

/** Answers as gptme-server does. `faults` replaces the answer to the check of that number. */
async function standIn(faults = {}, port = 0) {
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, token: headers.authorization });
    const check = CHECKS.indexOf(url);
    const {
      status = 200,
      type = check === 1 ? "text/html" : "application/json",
      body = '{"api_version":2}',
      silent,
      location = "",
    } = faults[check] ?? {};
    if (!silent) response.writeHead(status, { "content-type": type, location }).end(body);
  }).listen(port, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Does what the page does with a link. */
async function follow(address) {
  const { origin: url, hash } = new URL(address);
  const body = JSON.stringify({ code: hash.slice("#code=".length) });
  const { token } = await (await fetch(url + webRoutes.session, { method: "POST", body })).json();
  return openTab({ url, token }, ID);
}

test("each failed check has its own message, ends the checks, keeps the lock and opens no browser", async () => {
  const { link, expectRefusal, servers } = await createScene({ GPTME_SERVER_TOKEN: "secret" });
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  await expectRefusal({ GPTME_SERVER_URL: nowhere }, `No server answers at ${nowhere}`);
  await expectRefusal({ GPTME_SERVER_URL: "localhost:80" }, 'GPTME_SERVER_URL is "localhost:80"');
  const elsewhere = await standIn();
  for (const [check, fault, message] of [
    [0, { silent: true }, /No server answers at .*no reply in 2 s/],
    [0, { status: 404 }, /No server answers at .*HTTP 404/],
    [0, { body: "<html>" }, "not that of gptme's API"],
    [1, { status: 404 }, "has no web UI"],
    [1, { type: "application/json" }, "has no web UI"],
    [2, { status: 401 }, "refused the token. Set GPTME_SERVER_TOKEN"],
    [2, { status: 404 }, "cannot see the conversation my chat"],
    [2, { status: 307, location: elsewhere.url }, "cannot see the conversation my chat"],
  ]) {
    const { url, requests } = await standIn({ [check]: fault });
    await expectRefusal({ GPTME_SERVER_URL: `${url}/` }, message);
    expect(requests).toEqual(
      CHECKS.slice(0, check + 1).map((path, at) => ({ url: path, token: at === 2 ? "Bearer secret" : undefined })),
    );
  }
  expect([elsewhere.requests, servers()]).toEqual([[], []]);
  expect(await converse(link, "still here")).toEqual({ kind: "done" });
});

test("a real segue-server refuses a wrong token, and a conversation of another logs folder", async () => {
  const { expectRefusal } = await createScene();
  const { url, token } = await startServer(await createSandbox());
  await expectRefusal({ GPTME_SERVER_URL: url }, "needs a token");
  await expectRefusal({ GPTME_SERVER_URL: url, GPTME_SERVER_TOKEN: "wrong" }, "refused the token");
  await expectRefusal({ GPTME_SERVER_URL: url, GPTME_SERVER_TOKEN: token }, "cannot see the conversation");
});

test("the saved token goes to loopback only", async () => {
  const { sandbox, expectRefusal } = await createScene();
  sandbox.write(join(sandbox.places.data, "server-token"), "saved\n");
  const { url, requests } = await standIn({ 2: { status: 401 } });
  await expectRefusal({ GPTME_SERVER_URL: url }, "refused the token");
  // This reaches the same stand-in, under an address that does not count as loopback.
  await expectRefusal({ GPTME_SERVER_URL: url.replace("127.0.0.1", "0.0.0.0") }, "needs a token");
  expect(requests.map(({ token }) => token).filter(Boolean)).toEqual(["Bearer saved"]);
});

test("a gptme-server gets the conversation only between turns, and the lock is free when its link opens", async () => {
  const { model, link, lines, opened, hand, expectRefusal } = await createScene({ GPTME_SERVER_TOKEN: "a&b $(x)" });
  const { url } = await standIn();
  const held = gate();
  model.reply({ text: ["Half ", held, "and half."] });
  const turn = converse(link, "hello");
  await held.reached;
  await expectRefusal({ GPTME_SERVER_URL: url }, "has to wait for the turn to end");
  held.open();
  expect(await turn).toEqual({ kind: "done" });

  expect(await hand({ GPTME_SERVER_URL: url })).toBe("released");
  const address = `${url}/chat/my%20chat#baseUrl=${encodeURIComponent(url)}&userToken=a%26b%20%24(x)`;
  await expect.poll(opened).toEqual([{ link: address, free: true }]);
  expect(lines.join()).not.toContain("userToken");
});

test("with no browser, a gptme-server's link is said whole", async () => {
  const { lines, hand } = await createScene();
  const { url, requests } = await standIn();
  expect(await hand({ GPTME_SERVER_URL: url, BROWSER: "" })).toBe("released");
  expect(lines).toContain(`${url}/chat/my%20chat#baseUrl=${encodeURIComponent(url)}`);
  expect(requests.map((request) => request.url)).toEqual(CHECKS);
});

test("two terminals start one server, mid-reply, and wait until a browser shows the reply so far", async () => {
  const { model, sandbox, link, opened, hand, servers } = await createScene();
  model.reply({ text: ["So far", gate()] });
  await link.submit("hello");
  let done = false;
  const both = Promise.all([hand(), hand()]).finally(() => {
    done = true;
  });
  await expect.poll(opened).toHaveLength(2);
  const [server] = servers();
  const { link: address, free } = opened()[0];
  expect(address).toMatch(
    new RegExp(`^http://127.0.0.1:${sandbox.env.GPTME_SERVER_PORT}/chat/my%20chat#code=[\\w-]+$`),
  );
  expect([free, done]).toEqual([false, false]);

  const tab = await follow(address);
  expect(await both).toEqual(["attached", "attached"]);
  await expect.poll(() => tab.state.reply?.text).toBe("So far");
  expect(await stopStartedServer(sandbox.places)).toBe(true);
  await expect.poll(() => isAlive(server.pid)).toBe(false);
  expect(servers()).toEqual([]);
});

test("the check of a conversation does not read its log and branches, however long they are", async () => {
  const { sandbox, opened, hand } = await createScene();
  // Reading this as a branch would fail.
  sandbox.write(join(sandbox.folder(ID), "branches/main-undo-0.jsonl/file"), "");
  hand();
  await expect.poll(opened).toHaveLength(1);
});

test("the user's running server is found whatever its port and token, is not stopped, and over SSH the link is said", async () => {
  const { sandbox, lines, givingUp, hand, servers } = await createScene();
  const server = await startServer(sandbox, ["--port", "0", "-v"], { env: { GPTME_SERVER_TOKEN: "only-there" } });
  const handing = hand({ BROWSER: "", DISPLAY: ":9", USER: "me", SSH_CONNECTION: "192.0.2.1 50000 192.0.2.2 2222" });
  const { port } = new URL(server.url);
  await expect.poll(() => lines).toContain(`ssh -L ${port}:127.0.0.1:${port} -p 2222 me@192.0.2.2`);
  expect(lines).toContainEqual(expect.stringMatching(/^http:\S+\/chat\/my%20chat#code=\S+$/));
  const asked = ["GET /api/v2/version", "GET /", `GET /api/v2/conversations/${ID}`, `POST ${webRoutes.codes}`];
  asked.push(`GET ${webRoutes.lifeline}`);
  await expect.poll(() => server.output.stderr).toBe(asked.map((line) => `${line} 200\n`).join(""));
  givingUp.abort(new Error("given up"));
  await expect(handing).rejects.toThrow("given up");
  expect(await stopStartedServer(sandbox.places)).toBe(false);

  rmSync(join(sandbox.places.runtime, "server.json"));
  await expect.poll(servers).toMatchObject([{ pid: server.pid }]);
});

test("whatever took the port of a dead server is sent nothing, or at most a challenge, and never a token", async () => {
  const { sandbox, expectRefusal } = await createScene({ GPTME_SERVER_TOKEN: "secret" });
  const server = await startServer(sandbox);
  const record = readServerRecord(sandbox.places);
  await server.stop("SIGKILL");
  const { requests } = await standIn(
    { 0: { body: '{"api_version":2,"segue":{"proof":"00"}}' } },
    Number(sandbox.env.GPTME_SERVER_PORT),
  );
  await expectRefusal({}, `cannot listen on 127.0.0.1:${sandbox.env.GPTME_SERVER_PORT}`);
  expect(requests).toEqual([]);

  // As if the server had died just after its record was read.
  const lock = new FolderLock(sandbox.places.runtime);
  onTestFinished(() => lock.release());
  sandbox.write(join(sandbox.places.runtime, "server.json"), JSON.stringify({ ...record, pid: process.pid }));
  await expectRefusal({}, "is not your segue-server");
  expect(requests).toEqual([{ url: "/api/v2/version", token: undefined }]);
});

test("$BROWSER may be a list of commands with arguments, and the link stays one plain argument", async () => {
  const sandbox = await createSandbox();
  const notes = join(sandbox.root, "notes");
  const script = sandbox.write("browser.sh", `printf '[%s]' "$@" >> ${notes}`);
  const link = "http://a/#b=$(exit 1)&c='d' `e`";
  for (const BROWSER of [`no-such-browser:sh ${script} --new`, `sh ${script} '%s' --after`]) {
    expect(await openBrowser(link, { ...sandbox.env, BROWSER })).toBe(true);
  }
  await expect.poll(() => readFileSync(notes, "utf8")).toBe(`[--new][${link}][${link}][--after]`);
});
