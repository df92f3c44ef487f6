import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hostFiles } from "../../src/config/places.ts";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { canLimitFiles, limitFileSize, linesOf, logFile, user } from "../store/support.ts";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/pty.ts";
import { isAlive, program } from "../support/sandbox.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld, said, shellCall } from "../support/world.ts";

const WHOLE = [
  "user: work",
  expect.stringContaining("The first half, and the second."),
  expect.stringContaining("not run"),
];

/** The log's disk fills in the middle of a reply that has a call. */
async function heldReply() {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const pid = sandbox.hostPid("c");
  const held = gate();
  model.reply({ text: ["The first half, ", held, "and the second."], ...shellCall("touch ran") });
  const turn = converse(view, "work");
  await held.reached;
  limitFileSize(pid, statSync(logFile(sandbox)).size + 20);
  held.open();
  expect(await turn).toMatchObject({ kind: "failed" });
  const kill = async () => {
    view.close();
    process.kill(pid, "SIGKILL");
    await expect.poll(() => isAlive(pid)).toBe(false);
  };
  return { sandbox, view, pid, kill };
}

/** Starts a host that can write no byte to any file, and gives its PID. */
async function startOnFullDisk(sandbox, answer = /^null/) {
  needs("prlimit");
  const host = spawn("prlimit", ["--fsize=0:", process.execPath, program("segue-host")], { env: sandbox.env });
  sandbox.own(host.pid);
  host.stdin.end(JSON.stringify({ conversation: "c", source: "terminal", cwd: sandbox.workspace }));
  expect(`${(await once(host.stdout, "data"))[0]}`).toMatch(answer);
  return host.pid;
}

describe.runIf(canLimitFiles)("on a full disk", () => {
  test("a refused reply stays in view, outlasts /restart and /exit, and is written by itself once there is room", async () => {
    const { sandbox, view, pid } = await heldReply();
    expect(view.state.reply.text).toContain("The first half, and the second.");
    expect(noticesOf(view)).toContain("It is kept");
    await expect(view.submit("/restart")).rejects.toThrow("size limit");
    await view.submit("/exit");
    limitFileSize(pid, "unlimited");
    await expect.poll(() => noticesOf(view)).toContain("is saved now");
    expect([said(sandbox.log("c")), view.state.reply]).toEqual([WHOLE, null]);
  });

  test("a terminal shows a refused reply, and says that it is not saved until it is", async () => {
    const { sandbox, pid } = await heldReply();
    const terminal = openTerminal(sandbox, "segue", ["--name", "c"]);
    await terminal.waitFor(/and the second\..*The disk refused this reply/s);
    limitFileSize(pid, "unlimited");
    await terminal.waitFor("is saved now");
    await terminal.waitForGone("The disk refused this reply");
    expect(terminal.text().split("and the second.")).toHaveLength(2);
  });

  test("a refused reply outlasts a kill, shows while the disk is still full, and is written once", async () => {
    const { sandbox, kill } = await heldReply();
    await kill();
    const pid = await startOnFullDisk(sandbox);
    const view = await attach(sandbox, "c");
    expect(view.state.reply.text).toContain("The first half, and the second.");
    limitFileSize(pid, "unlimited");
    await expect.poll(() => said(view.state.history.messages)).toEqual(WHOLE);
    expect(said(sandbox.log("c"))).toEqual(WHOLE);
  });

  test("a refused reply outlasts a stop, and the next host writes it and removes the copy", async () => {
    const { sandbox, view } = await heldReply();
    await view.request("host/stop", { reason: "stop" });
    view.close();
    const next = await attach(sandbox, "c");
    expect(said(sandbox.log("c"))).toEqual(WHOLE);
    expect(existsSync(hostFiles(sandbox.places, "c").held)).toBe(false);
    expect([next.state.reply, existsSync(join(sandbox.workspace, "ran"))]).toEqual([null, false]);
  });

  test("a refused reply is set aside if the log has gone on without it", async () => {
    const { sandbox, kill } = await heldReply();
    await kill();
    appendFileSync(logFile(sandbox), linesOf(user("in gptme")));
    const [, aside] = /They are in (\S+)\./.exec(noticesOf(await attach(sandbox, "c")));
    expect(readFileSync(aside, "utf8")).toContain("and the second.");
    expect(said(sandbox.log("c"))).toEqual(["user: work", "user: in gptme"]);
  });

  test("a new conversation is refused with the cause, and leaves no folder", async () => {
    const { sandbox } = await createWorld();
    await startOnFullDisk(sandbox, /size limit/);
    expect(existsSync(sandbox.folder("c"))).toBe(false);
  });

  test("a torn log from gptme can be read, a draft is kept, and all is written once there is room", async () => {
    const { sandbox } = await createWorld();
    sandbox.write(logFile(sandbox), `${linesOf(user("hi"), { role: "assistant", content: "Hello." })}{"role": "us`);
    const pid = await startOnFullDisk(sandbox);
    const view = await attach(sandbox, "c");
    expect(said(view.state.history.messages)).toEqual(["user: hi", "assistant: Hello."]);
    await expect(view.submit("two")).rejects.toThrow("size limit");
    await replaceDraft(view, "half typed");
    await view.submit("/exit");
    limitFileSize(pid, "unlimited");
    const read = (name) => readFileSync(join(sandbox.folder("c"), name), "utf8");
    await expect.poll(() => read("segue.json")).toContain("half typed");
    await converse(view, "two");
    expect([read("damaged-0.txt"), view.state.settings.toolFormat]).toEqual(['{"role": "us\n', "markdown"]);
  });
});
