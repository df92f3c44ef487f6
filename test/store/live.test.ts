import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { lockHolder } from "../../src/store/lock.ts";
import { readBranches } from "../../src/store/read.ts";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/pty.ts";
import { isAlive, program } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld, said, shellCall } from "../support/world.ts";
import { canLimitFiles, holdLock, limitFileSize, linesOf, logFile, makeReadOnly, treeOf, user } from "./support.ts";

const ONE = ["user: one", "assistant: Echo: one"];
const TWO = ["user: two", "assistant: Echo: two"];

/** A live conversation, one turn in. */
async function afterOneTurn(start = async () => {}) {
  const { model, sandbox } = await createWorld();
  await start(sandbox);
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await view.submit("/rename Title");
  await converse(view, "one");
  /** The view shows what the log holds. */
  const expectLog = (expected) =>
    expect([said(sandbox.log("c")), said(view.state.history.messages)]).toEqual([expected, expected]);
  return {
    model,
    sandbox,
    view,
    expectLog,
    file: logFile(sandbox),
    folder: sandbox.folder("c"),
    pid: sandbox.hostPid("c"),
  };
}

/** Permissions do not bind root, so this host gives up the capability that lifts them. */
async function startUnprivilegedHost(sandbox) {
  if (process.getuid() !== 0) return;
  needs("setpriv");
  const args = ["--bounding-set=-dac_override", "--inh-caps=-dac_override", process.execPath, program("segue-host")];
  const host = spawn("setpriv", args, { env: sandbox.env, stdio: ["pipe", "pipe", "inherit"] });
  sandbox.own(host.pid);
  host.stdin.end(JSON.stringify({ conversation: "c", source: "terminal", cwd: sandbox.workspace }));
  await once(host.stdout, "data");
}

test("with another program's lock on it, a run names the PID and writes nothing, and the API still shows it", async () => {
  const { model, sandbox } = await createWorld();
  const folder = sandbox.recorded("rename");
  appendFileSync(logFile(sandbox, "rename"), '{"role": "us');
  const holder = holdLock(folder);
  const before = treeOf(sandbox.places.logs);
  const flags = ["--name", "rename", "-m", "local/other", "-w", sandbox.workspace, "-t", "shell"];
  expect(await sandbox.run("segue", ["-n", ...flags, "hello"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`PID ${holder.pid}`),
  });

  const server = await startServer(sandbox);
  const path = "/api/v2/conversations/rename";
  expect(said((await (await server.fetch(path)).json()).log)).toEqual(["user: hi", "assistant: Hello."]);
  for (const [method, part, json] of [
    ["POST", "", user("x")],
    ["PATCH", "/config", { chat: { name: "x" } }],
    ["DELETE", ""],
  ]) {
    expect(await (await server.fetch(path + part, { method, json })).text()).toContain(`PID ${holder.pid}`);
  }
  expect([treeOf(sandbox.places.logs), model.requests]).toEqual([before, []]);
});

test("a host keeps others out, and kill -9 frees the lock even while its shell has a job", async () => {
  const { view, folder, pid } = await afterOneTurn();
  await converse(view, "!sleep 600 &");
  expect(lockHolder(folder)).toBe(pid);
  view.close();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => lockHolder(folder)).toBeNull();
});

test("a log that grows under a live host is adopted, and the model and the views get the new messages", async () => {
  const { model, view, file, expectLog } = await afterOneTurn();
  appendFileSync(file, linesOf(user("theirs"), { role: "assistant", content: "their answer" }));
  await converse(view, "two");
  expectLog([...ONE, "user: theirs", "assistant: their answer", ...TWO]);
  expect(model.requests.at(-1).texts).toContain("their answer");
});

test("a log that is rewritten in mid-reply loses neither side, and the views are told", async () => {
  const { model, view, file, folder, expectLog } = await afterOneTurn();
  const held = gate();
  model.reply({ text: ["late", held] });
  const turn = converse(view, "two");
  await held.reached;
  writeFileSync(file, linesOf(user("edited elsewhere")));
  held.open();
  await turn;
  expectLog(["user: edited elsewhere", "assistant: late"]);
  expect(said(readBranches(folder)["main-conflict-0"])).toEqual([...ONE, "user: two"]);
  expect(noticesOf(view)).toContain("main-conflict-0");
});

test("when another program takes a new lock file, a live host refuses prompts until it is free", async () => {
  const { sandbox, view, folder, pid, expectLog } = await afterOneTurn();
  // In one step, or the host might take the new file first.
  const holder = holdLock(sandbox.home);
  renameSync(join(sandbox.home, ".lock"), join(folder, ".lock"));
  await expect(view.submit("two")).rejects.toThrow(`PID ${holder.pid}`);
  expectLog(ONE);
  holder.release();
  await converse(view, "two");
  expectLog([...ONE, ...TWO]);
  expect(lockHolder(folder)).toBe(pid);
});

test("a folder that is deleted under a live host comes back with its log and its settings", async () => {
  const { sandbox, view, folder, expectLog } = await afterOneTurn();
  await view.request("settings/change", { allowHosts: ["a.com"], model: "local/other" });
  const { settings } = view.state;
  renameSync(folder, join(sandbox.home, "trash"));
  await converse(view, "two");
  expectLog([...ONE, ...TWO]);
  expect(view.state.settings).toEqual(settings);
});

test("after a crash and a turn in gptme, segue.json gives back the draft but not its stale reply", async () => {
  const { model, sandbox, view, file, pid } = await afterOneTurn();
  model.reply({ text: ["stale", gate()] });
  await view.submit("two");
  await replaceDraft(view, "half typed");
  await expect.poll(() => sandbox.saved("c")).toMatch(/half typed.*stale/s);
  view.close();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
  appendFileSync(file, linesOf({ role: "assistant", content: "gptme's answer" }));

  const next = await attach(sandbox, "c");
  expect(said(sandbox.log("c"))).toEqual([...ONE, "user: two", "assistant: gptme's answer"]);
  expect(next.state.draft.text).toBe("half typed");
});

test("a damaged log opens with a notice that names the line, and -r passes over a broken conversation", async () => {
  const { sandbox, view, file } = await afterOneTurn();
  await view.request("host/stop", { reason: "stop" });
  appendFileSync(file, '{"role": "us');
  sandbox.write(logFile(sandbox, "broken"), linesOf(user("x")));
  sandbox.write(join(sandbox.folder("broken"), "config.toml"), "[chat");
  expect(await sandbox.run("segue", ["-n", "-r", "two"])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/line 4 .*damaged-0.txt/),
  });
  expect(said(sandbox.log("c"))).toEqual([...ONE, ...TWO]);
});

test.runIf(canLimitFiles)(
  "a full disk refuses a prompt with the cause and keeps it as the draft, and it is sent once there is room",
  async () => {
    const { model, view, file, pid, expectLog } = await afterOneTurn();
    limitFileSize(pid, statSync(file).size + 20);
    await replaceDraft(view, "two");
    await expect(view.submit("two", { id: "same" })).rejects.toThrow(/conversation.jsonl: .*size limit.*try again/);
    expectLog(ONE);
    expect([view.state.draft.text, model.requests.length]).toEqual(["two", 1]);
    limitFileSize(pid, "unlimited");
    await converse(view, "two", { id: "same" });
    expectLog([...ONE, ...TWO]);
  },
);

test.runIf(canLimitFiles)(
  "when the disk fills during a call, its result is written once there is room, and it is not run again",
  async () => {
    const { model, sandbox, view, file, pid } = await afterOneTurn();
    const [first] = shellCall("echo ran >> ran; until [ -e go ]; do sleep 0.05; done; echo its output").calls;
    model.reply({ calls: [first, ...shellCall("echo second >> ran").calls] });
    const turn = converse(view, "work");
    await expect.poll(() => readFileSync(join(sandbox.workspace, "ran"), "utf8")).toBe("ran\n");
    limitFileSize(pid, statSync(file).size + 20);
    sandbox.write("go", "");
    expect(await turn).toMatchObject({ kind: "failed", message: expect.stringContaining("size limit") });
    expect(view.state.running).toEqual([]);

    limitFileSize(pid, "unlimited");
    expect(await converse(view, "two")).toEqual({ kind: "done" });
    expect(said(sandbox.log("c")).slice(4)).toEqual([
      expect.stringContaining("\nits output"),
      expect.stringContaining("not run"),
      ...TWO,
    ]);
    expect([readFileSync(join(sandbox.workspace, "ran"), "utf8"), model.rejections]).toEqual(["ran\n", []]);
  },
);

test.runIf(canLimitFiles)(
  "when the disk fills during a reply, the reply is written once there is room, and its call is answered as not run",
  async () => {
    const { model, sandbox, view, file, pid } = await afterOneTurn();
    const held = gate();
    model.reply({ text: ["I will look.", held], ...shellCall("ls") });
    const turn = converse(view, "work");
    await held.reached;
    limitFileSize(pid, statSync(file).size + 20);
    held.open();
    expect(await turn).toMatchObject({ kind: "failed" });
    limitFileSize(pid, "unlimited");
    await converse(view, "two");
    expect(said(sandbox.log("c")).slice(3)).toEqual([
      expect.stringContaining("I will look."),
      expect.stringContaining("not run"),
      ...TWO,
    ]);
  },
);

test.runIf(canLimitFiles).each(["segue", "segue-tui"])(
  "on a full disk %s shows the cause and keeps the prompt, for Enter to send later",
  async (name) => {
    const { sandbox, file, pid } = await afterOneTurn();
    const terminal = openTerminal(sandbox, name, ["--name", "c"]);
    await terminal.waitFor("Echo: one");
    limitFileSize(pid, statSync(file).size + 20);
    terminal.enter("two");
    await terminal.waitFor(/size\s+limit/);
    await expect.poll(terminal.screen).toMatch(/size\s+limit.*> two/s);
    limitFileSize(pid, "unlimited");
    terminal.enter();
    await terminal.waitFor("Echo: two");
    await expect.poll(() => said(sandbox.log("c"))).toEqual([...ONE, ...TWO]);
  },
);

test("a read-only folder refuses prompts, undos and settings with the cause, and work goes on once it is writable", async () => {
  const { view, folder, file, expectLog } = await afterOneTurn(startUnprivilegedHost);
  const restore = makeReadOnly(folder, file);
  for (const text of ["two", "/undo", "/rename Other"])
    await expect(view.submit(text)).rejects.toThrow(/Could not write .*permission was denied. Make it writable/);
  expectLog(ONE);
  expect(view.state.settings.title).toBe("Title");
  restore();
  await converse(view, "two");
  expectLog([...ONE, ...TWO]);
});
