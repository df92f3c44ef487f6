import { once } from "node:events";
import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hostFiles, hostRecordFile } from "../../src/config/places.ts";
import { lineChannel } from "../../src/protocol/lines.ts";
import { Peer } from "../../src/protocol/peer.ts";
import { Refusal } from "../../src/protocol/refusal.ts";
import { openTab } from "../server/support.ts";
import { startServer } from "../support/server.ts";
import { attach, hostsOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

const ID = "native-tools";

/** Answers as a host of version 0.1.0 does, and like one leaves a carry file when it makes way for a newer build. */
async function startOldHost(sandbox, protocol = 1) {
  sandbox.recorded(ID);
  const { socket, carry } = hostFiles(sandbox.places, ID);
  const record = hostRecordFile(sandbox.places, process.pid);
  const host = { activity: "idle" };
  const sockets = [];
  const end = () => {
    server.close();
    rmSync(record, { force: true });
    for (const open of sockets) open.end();
  };
  const request = (method, params) => {
    const views = [{ id: "v", kind: "cli", parked: true }];
    if (method === "host/status") return { conversation: ID, pid: process.pid, ...host, views, workspace: "/" };
    if (method !== "view/attach") throw new Refusal("invalid", `This host does not know ${method}.`);
    if (params.protocol !== protocol) throw new Refusal("conflict", `Another version of Segue hosts ${ID}.`);
    if (params.build <= Date.now() || host.activity !== "idle") return null;
    writeFileSync(carry, JSON.stringify({ source: "terminal", permissions: { mode: "auto", grants: [] } }));
    setImmediate(end);
  };
  const server = createServer((connection) => {
    sockets.push(connection);
    const channel = lineChannel(connection);
    new Peer(channel, { request });
    channel.send("");
  }).listen(socket);
  await once(server, "listening");
  writeFileSync(record, JSON.stringify({ pid: process.pid, conversation: ID }));
  onTestFinished(end);
  return host;
}

const VIEWS = {
  terminal: (sandbox) => attach(sandbox, ID),
  tab: async (sandbox) => openTab(await startServer(sandbox), ID),
};

test.each([
  ["terminal", 1],
  ["tab", 1],
  ["terminal", 2],
])("a %s replaces an idle host of protocol %i, and keeps its approval mode", async (view, protocol) => {
  const { sandbox } = await createWorld();
  await startOldHost(sandbox, protocol);
  expect((await VIEWS[view](sandbox)).state.permissions.mode).toBe("auto");
});

test.each(Object.keys(VIEWS))("a %s is told that a host of protocol 1 is busy, and what to do", async (view) => {
  const { sandbox } = await createWorld();
  (await startOldHost(sandbox)).activity = "working";
  await expect(VIEWS[view](sandbox)).rejects.toThrow(/older version.*is busy.*"segue stop native-tools"/);
  expect(sandbox.hostPid(ID)).toBeUndefined();
});

test("a host of a later protocol is left alone, and its refusal is passed on", async () => {
  const { sandbox } = await createWorld();
  await startOldHost(sandbox, 1000);
  await expect(attach(sandbox, ID)).rejects.toThrow("Another version of Segue");
});

test("a host that does not know host/watch is listed, and asked again when it writes", async () => {
  const { sandbox } = await createWorld();
  const host = await startOldHost(sandbox);
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  let latest = null;
  hostsOf(sandbox).watch(([status]) => {
    latest = status;
  }, ending.signal);
  const views = [{ kind: "cli", parked: true, can: expect.arrayContaining(["terminal"]) }];
  await expect.poll(() => latest).toMatchObject({ activity: "idle", title: null, views });
  host.activity = "working";
  appendFileSync(join(sandbox.folder(ID), "conversation.jsonl"), '{"role":"user","content":"go"}\n');
  await expect.poll(() => latest.activity).toBe("working");
  expect(await hostsOf(sandbox).list()).toMatchObject([{ status: { activity: "working" } }]);
});
