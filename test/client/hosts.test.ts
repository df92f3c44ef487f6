import fs, { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { LocalHosts } from "../../src/client/local/hosts.ts";
import { watchFolder } from "../../src/client/watch-folder.ts";
import { hostRecordFile } from "../../src/config/places.ts";
import { Peer } from "../../src/protocol/peer.ts";
import { FolderLock } from "../../src/store/lock.ts";
import { gate } from "../support/model-server.ts";
import { createSandbox, isAlive } from "../support/sandbox.ts";
import { attach, hostsOf, siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

function testSignal() {
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  return ending.signal;
}

/** Gives the latest report as `{conversation: activity}`. */
function watch(sandbox) {
  let latest = null;
  hostsOf(sandbox).watch((hosts) => {
    latest = Object.fromEntries(hosts.map(({ conversation, activity }) => [conversation, activity]));
  }, testSignal());
  return () => latest;
}

async function pidBehind(channel) {
  const peer = new Peer(channel, {});
  const { pid } = await peer.request("host/status", {});
  peer.close();
  return pid;
}

const start = async (sandbox, conversation) => pidBehind(await hostsOf(sandbox).dial({ conversation }, "open"));
const awaitHost = (sandbox, signal = testSignal()) => hostsOf(sandbox).dial({ conversation: "c" }, "await", signal);
const watchers = () => process.getActiveResourcesInfo().filter((kind) => kind === "FSEventWrap").length;

// The last test's watchers close a moment after it.
beforeEach(() => vi.waitUntil(() => watchers() === 0, 30_000));

/** At one stroke, since a host makes its files again while they are being removed. */
function sweep({ places }) {
  renameSync(places.runtime, `${places.runtime}.swept`);
  rmSync(`${places.runtime}.swept`, { recursive: true });
}

test("an await starts no host, outlasts a sweep, and gets the host that someone else starts", async () => {
  const { sandbox } = await createWorld();
  const awaited = awaitHost(sandbox);
  await expect.poll(watchers).toBeGreaterThan(0);
  expect(await hostsOf(sandbox).list()).toEqual([]);
  sweep(sandbox);
  const pid = await start(sandbox, "c");
  expect(await pidBehind(await awaited)).toBe(pid);
  await expect.poll(watchers).toBe(0);
});

test("an await keeps its process alive, and lets go of everything when it is given up", async () => {
  const sandbox = await createSandbox();
  const givingUp = new AbortController();
  const awaited = awaitHost(sandbox, givingUp.signal);
  await expect.poll(watchers).toBeGreaterThan(0);
  givingUp.abort(new Error("given up"));
  await expect(awaited).rejects.toThrow("given up");
  await expect.poll(watchers).toBe(0);
  await expect(hostsOf(sandbox).dial({ conversation: "c" }, "open", givingUp.signal)).rejects.toThrow("given up");
  expect(sandbox.daemons()).toEqual([]);
});

test("an await outlasts a frozen host and the socket that a killed one leaves", async () => {
  const { sandbox } = await createWorld();
  const frozen = await start(sandbox, "c");
  process.kill(frozen, "SIGSTOP");
  const awaited = awaitHost(sandbox);
  expect(await hostsOf(sandbox).list()).toEqual([{ conversation: "c", pid: frozen, status: null }]);
  process.kill(frozen, "SIGKILL");
  await expect.poll(() => isAlive(frozen)).toBe(false);
  const pid = await start(sandbox, "c");
  expect(await pidBehind(await awaited)).toBe(pid);
});

test("a watch tells of hosts that start, work, stop and are killed, and is not held up by a frozen one", async () => {
  const { model, sandbox } = await createWorld();
  const frozen = await start(sandbox, "frozen");
  process.kill(frozen, "SIGSTOP");
  const latest = watch(sandbox);
  await expect.poll(latest).toEqual({});

  const held = gate();
  model.reply({ text: ["a", held] });
  await (await attach(sandbox, "c")).submit("go");
  await expect.poll(latest).toEqual({ c: "working" });
  held.open();
  process.kill(frozen, "SIGCONT");
  await expect.poll(latest).toEqual({ c: "idle", frozen: "idle" });
  expect(await hostsOf(sandbox).stop("c", "stop")).toBe(true);
  process.kill(frozen, "SIGKILL");
  await expect.poll(latest).toEqual({});

  sweep(sandbox);
  await start(sandbox, "c");
  await expect.poll(latest).toEqual({ c: "idle" });
});

test("with no file watch to be had, an await and a watch still notice a host", async () => {
  const { sandbox } = await createWorld();
  const failing = vi.spyOn(fs, "watch").mockImplementation(() => {
    throw Object.assign(new Error("no watches left"), { code: "ENOSPC" });
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    failing.mockRestore();
    syncBuiltinESMExports();
  });
  let changes = 0;
  watchFolder(sandbox.workspace, () => changes++, testSignal());
  const [awaited, latest] = [awaitHost(sandbox), watch(sandbox)];
  await expect.poll(() => changes).toBeGreaterThan(0);
  const pid = await start(sandbox, "c");
  expect(await pidBehind(await awaited)).toBe(pid);
  await expect.poll(latest).toEqual({ c: "idle" });
  expect(watchers()).toBe(0);
});

test("a watched folder may be missing at first, and be removed and made again while a file in it is open", async () => {
  const { root } = await createSandbox();
  const folder = join(root, "a/b/c/d");
  const names = [];
  watchFolder(folder, (name) => names.push(name), testSignal());
  for (const name of ["first", "second"]) {
    mkdirSync(folder, { recursive: true });
    const lock = new FolderLock(folder);
    onTestFinished(() => lock.release());
    await expect.poll(() => writeFileSync(join(folder, name), "x") ?? names).toContain(name);
    rmSync(join(root, "a"), { recursive: true });
  }
});

test("a dial that waits for a rival starts a host once the rival has gone without a trace", async () => {
  const { sandbox } = await createWorld();
  sandbox.recorded("native-tools");
  const lock = new FolderLock(sandbox.folder("native-tools"));
  onTestFinished(() => lock.release());
  const record = { pid: process.pid, conversation: "native-tools" };
  writeFileSync(hostRecordFile(sandbox.places, process.pid), JSON.stringify(record));
  let starts = 0;
  const startHost = async () =>
    ++starts === 1 ? { kind: "locked", message: "" } : { kind: "invalid", message: "again" };
  const dialled = new LocalHosts(siteOf(sandbox), { source: "terminal", startHost }).dial(record, "open");
  await expect.poll(watchers).toBeGreaterThan(0);
  expect(starts).toBe(1);
  lock.release();
  await expect(dialled).rejects.toThrow("again");
});

test("stop --all stops the others although one host is frozen", async () => {
  const { sandbox } = await createWorld();
  const [frozen] = await Promise.all([start(sandbox, "a"), start(sandbox, "b")]);
  process.kill(frozen, "SIGSTOP");
  expect(await sandbox.run("segue", ["stop", "--all"])).toMatchObject({
    code: 1,
    stdout: "Stopped b.\n",
    stderr: expect.stringContaining(`PID ${frozen}`),
  });
});
