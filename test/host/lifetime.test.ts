import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { build, PROTOCOL_VERSION } from "../../src/protocol/build.ts";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { Link } from "../../src/protocol/link.ts";
import { Peer } from "../../src/protocol/peer.ts";
import { declareView } from "../../src/protocol/views.ts";
import { lockHolder } from "../../src/store/lock.ts";
import { gate } from "../support/model-server.ts";
import { isAlive } from "../support/sandbox.ts";
import { attach, command, converse, hostsOf, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, said, shellCall } from "../support/world.ts";

const quickIdle = (sandbox) =>
  sandbox.write(join(sandbox.places.config, "config.toml"), "[plugin.segue]\nidle_seconds = 0.1\n");

test("of eight hosts that race for one name, one stays and all views attach to it", async () => {
  const { sandbox } = await createWorld();
  const views = await Promise.all(Array.from({ length: 8 }, () => attach(sandbox, "c")));
  expect(new Set(views.map(({ state }) => state.epoch)).size).toBe(1);
  await expect.poll(() => [sandbox.daemons().length, views[0].state.views.length]).toEqual([1, 8]);
  expect(sandbox.log("c")).toHaveLength(1);
});

test("a frozen host is named by its PID, and keeps the conversation", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const pid = sandbox.hostPid("c");
  process.kill(pid, "SIGSTOP");
  const refused = await sandbox.run("segue", ["-n", "--name", "c", "hi"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`PID ${pid}`) });
  expect((await sandbox.run("segue", ["ps"])).stdout).toMatch(/c +not answering/);

  process.kill(pid, "SIGCONT");
  expect(await converse(view, "still there")).toEqual({ kind: "done" });
  expect(lockHolder(sandbox.folder("c"))).toBe(pid);
});

test("each conversation's shell has the environment of whoever started it, under a deep data folder too", async () => {
  const { sandbox } = await createWorld();
  const views = await Promise.all(["1", "2"].map((X) => attach(sandbox, `${"deep-".repeat(40)}${X}`, { env: { X } })));
  for (const view of views) await converse(view, "!echo X=$X.");
  expect(views.map(({ state }) => /X=(\d)\./.exec(state.history.messages.at(-1).content)[1])).toEqual(["1", "2"]);
});

test("a host whose runtime folder is swept away makes its socket again", async () => {
  const { sandbox } = await createWorld();
  const first = await attach(sandbox, "c");
  rmSync(sandbox.places.runtime, { recursive: true, maxRetries: 5 });
  await expect.poll(() => readdirSync(sandbox.places.runtime).some((name) => name.endsWith(".sock"))).toBe(true);
  expect((await attach(sandbox, "c")).state.epoch).toBe(first.state.epoch);
});

test("/exit frees the lock only in the last view, and the approval mode ends with it", async () => {
  const { sandbox } = await createWorld();
  const first = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const second = await attach(sandbox, "c");
  expect(await first.submit("/exit")).toEqual({ action: { type: "leave" } });
  first.close();
  await expect.poll(() => second.state.views.length).toBe(1);
  expect(lockHolder(sandbox.folder("c"))).not.toBeNull();

  await second.submit("/exit");
  expect(lockHolder(sandbox.folder("c"))).toBeNull();
  second.close();
  expect((await attach(sandbox, "c")).state.permissions.mode).toBe("ask");
});

test.each(["leave", "stop"])("/exit during a turn asks, and the answer %s is followed", async (answer) => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["Begun ", held, "and ended."] });
  const view = await attach(sandbox, "c");
  view.handlers.ask = async () => answer;
  await view.submit("go");
  await expect.poll(() => view.state.reply?.text).toContain("Begun");
  await view.submit("/exit");
  view.close();
  held.open();

  await expect
    .poll(() => said(sandbox.log("c"))[1])
    .toMatch(answer === "leave" ? /Begun and ended\.$/ : /Begun.*(INTERRUPTED|Interrupted)/);
  expect(lockHolder(sandbox.folder("c")) === null).toBe(answer === "stop");
});

test("a tab does not keep an idle host, and its next prompt starts another", async () => {
  const { sandbox } = await createWorld();
  quickIdle(sandbox);
  const tab = await attach(sandbox, "c", { kind: "web" });
  await expect.poll(() => tab.status).toMatchObject({ kind: "resting", closing: { reason: "idle" } });
  expect(lockHolder(sandbox.folder("c"))).toBeNull();
  expect(await converse(tab, "wake up")).toEqual({ kind: "done" });
});

test("a waiting approval outlasts the idle time, and two later views both show it until one answers", async () => {
  const { model, sandbox } = await createWorld();
  quickIdle(sandbox);
  model.reply(shellCall("touch x"), "Done.");
  const first = await attach(sandbox, "c");
  await first.submit("go");
  first.close();
  // Its neighbour began later, so its end shows that the idle time has passed.
  (await attach(sandbox, "neighbour")).close();
  await expect.poll(() => sandbox.hostPid("neighbour")).toBeUndefined();
  await expect.poll(async () => (await sandbox.run("segue", ["ps"])).stdout).toMatch(/c +needs approval +none/);

  const views = [await attach(sandbox, "c"), await attach(sandbox, "c", { kind: "web" })];
  const { id } = await nextApproval(views[1]);
  const answers = await Promise.allSettled(
    views.map((view) => view.request("approval/answer", { id, answer: { kind: "yes" } })),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  await expect
    .poll(() => views.flatMap(({ state }) => [state.approvals[0], state.turn]))
    .toEqual([undefined, null, undefined, null]);
});

test("segue stop ends one conversation, --all the rest, and no view revives them", async () => {
  const { sandbox } = await createWorld();
  const [a, b] = [await attach(sandbox, "a"), await attach(sandbox, "b", { kind: "tui" })];
  expect((await sandbox.run("segue", ["ps"])).stdout).toMatch(/\na +idle +cli .*\nb +idle +tui /);
  expect(await sandbox.run("segue", ["stop", "a"])).toMatchObject({ code: 0, stdout: "Stopped a.\n" });
  expect(b.status.kind).toBe("live");
  await sandbox.run("segue", ["stop", "--all"]);

  await expect.poll(() => [a, b].map(({ status }) => status.closing?.reason)).toEqual(["stop", "stop"]);
  expect((await sandbox.run("segue", ["ps"])).stdout).toBe("No conversation is live.\n");

  // Both views are watching, as the one that joins a host which someone else starts shows.
  const { epoch } = (await attach(sandbox, "a")).state;
  await expect.poll(() => a.status.kind === "live" && a.state.epoch).toBe(epoch);
  expect([b.status.kind, sandbox.daemons().map(({ conversation }) => conversation)]).toEqual(["resting", ["a"]]);
});

test("a newer view has an older host replaced once it is idle, with its approval mode", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["One ", held, "reply."] });
  const older = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const { epoch } = older.state;
  await older.submit("go");

  build.time = Number.MAX_SAFE_INTEGER;
  const newer = await attach(sandbox, "c").finally(() => {
    build.time = 0;
  });
  expect(noticesOf(newer)).toContain("older build");
  expect(newer.state.epoch).toBe(epoch);
  held.open();

  await expect
    .poll(() => [older, newer].map(({ state, status }) => state.epoch !== epoch && status.kind))
    .toEqual(["live", "live"]);
  expect(newer.state.permissions.mode).toBe("auto");
  expect(said(sandbox.log("c"))).toEqual(["user: go", "assistant: One reply."]);
});

test("a handshake with another protocol version or conversation is refused, as are wrong parameters", async () => {
  const { sandbox } = await createWorld();
  const peer = new Peer(await hostsOf(sandbox).dial({ conversation: "c" }, "open"), {});
  onTestFinished(() => peer.close());
  const hello = { protocol: PROTOCOL_VERSION, build: 0, conversation: "c", view: declareView("v", "cli") };

  await expect(peer.request("turn/interrupt", {})).rejects.toThrow("view/attach");
  await expect(peer.request("view/attach", { ...hello, protocol: 0 })).rejects.toThrow("segue stop c");
  await expect(peer.request("view/attach", { ...hello, conversation: "d" })).rejects.toThrow("serves c");
  await peer.request("view/attach", hello);
  await expect(peer.request("input/submit", { id: "1", text: 5 })).rejects.toThrow("text");
});

test("flags on attaching are announced to every view and wait for the turn, and -w is refused", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["a", held] });
  const first = await attach(sandbox, "c");
  await first.submit("one");
  await attach(sandbox, "c", { settings: { model: "local/other", approvalMode: "auto" } });
  await expect(attach(sandbox, "c", { settings: { workspace: sandbox.home } })).rejects.toThrow("-w cannot move it");
  expect([first.state.settings.model, first.state.permissions.mode]).toEqual(["local/mock", "ask"]);

  const second = converse(first, "two");
  held.open();
  await second;
  expect(model.requests.map(({ body }) => body.model)).toEqual(["mock", "other"]);
  expect(noticesOf(first)).toContain("model: local/other; approvals: auto");
});

test("a view that stalls is not sent everything, and catches up with a snapshot", async () => {
  const { sandbox } = await createWorld();
  const channel = await hostsOf(sandbox).dial({ conversation: "c" }, "open");
  const stalled = await Link.open({ conversation: "c", kind: "web", dial: async () => channel });
  onTestFinished(() => stalled.close());
  const writer = await attach(sandbox, "c");
  const seen = [];
  stalled.subscribe(({ type }) => seen.push(type));

  channel.pause();
  for (let round = 0; round < 400; round++) await replaceDraft(writer, `${round}`.padEnd(20_000));
  channel.resume();

  await expect.poll(() => stalled.state.draft).toEqual(writer.state.draft);
  expect(seen).toContain("link/snapshot");
  expect(seen.length).toBeLessThan(200);
});

test("a restart waits for the turn, and keeps the shell's directory and variables, the mode and the queue", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const other = await attach(sandbox, "c", { kind: "web" });
  await converse(view, "!mkdir sub; cd sub; export KEPT=yes");
  const pid = sandbox.hostPid("c");
  const held = gate();
  model.reply({ text: ["Whole ", held, "reply."] });
  await view.submit("go");
  await view.submit("!echo $KEPT in $PWD");
  const restarted = view.submit("/restart");
  await expect.poll(() => noticesOf(view)).toContain("when this turn ends");
  held.open();
  expect(await restarted).toEqual({ action: { type: "restart" } });
  view.close();

  const next = await attach(sandbox, "c", { mode: "recover" });
  onTestFinished(() => next.close());
  await expect.poll(() => other.state.history.messages.at(-1).content).toContain(`yes in ${sandbox.workspace}/sub`);
  expect(said(sandbox.log("c"))).toContain("assistant: Whole reply.");
  expect(next.state.permissions.mode).toBe("auto");
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test("a restart is refused for a bad config, and asks before it ends a background job", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const config = sandbox.write(join(sandbox.places.config, "config.toml"), "[env\n");
  await expect(view.submit("/restart")).rejects.toThrow(config);
  rmSync(config);

  await converse(view, "!bg sleep 600");
  const asked = [];
  view.handlers.ask = async ({ text }) => asked.push(text) && "no";
  expect(await command(view, "/restart")).toBe("Not restarted.");
  expect(asked).toEqual(["Restarting ends a background job. Go on?"]);
  expect([view.status.kind, view.state.jobs]).toEqual(["live", 1]);
});

test("a newer view's flags outlast the upgrade that it causes, and a host that is no newer is not replaced again", async () => {
  const { sandbox } = await createWorld();
  const older = await attach(sandbox, "c");
  const { epoch } = older.state;
  older.close();
  build.time = Number.MAX_SAFE_INTEGER;
  onTestFinished(() => {
    build.time = 0;
  });
  const newer = await attach(sandbox, "c", { settings: { model: "local/other" } });
  await expect.poll(() => newer.state.epoch).not.toBe(epoch);

  expect(await command(newer, "/model")).toContain("local/other");
  // The successor is no newer either. It would have been replaced before it could answer a whole turn.
  const successor = newer.state.epoch;
  expect(await converse(newer, "hello")).toEqual({ kind: "done" });
  await command(newer, "/model");
  expect([newer.state.epoch, noticesOf(newer).includes("older build")]).toEqual([successor, false]);
});

test("a restart that waits for the turn does not bring back a host that is stopped meanwhile", async () => {
  const { model, sandbox } = await createWorld();
  model.reply({ text: ["a", gate()] });
  const view = await attach(sandbox, "c");
  await view.submit("go");
  const restarted = view.submit("/restart");
  await view.request("host/stop", { reason: "stop" });
  expect(await restarted).toEqual({});
  await expect.poll(() => view.status).toMatchObject({ kind: "resting", closing: { reason: "stop" } });
  await expect.poll(() => sandbox.daemons()).toEqual([]);
  expect(lockHolder(sandbox.folder("c"))).toBeNull();
});
