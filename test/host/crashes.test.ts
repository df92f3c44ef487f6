import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostFiles } from "../../src/config/places.ts";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { openTerminal } from "../support/pty.ts";
import { startServer } from "../support/server.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

/** A world whose hosts throw `at` a line that they send, from `arm` until `disarm`. */
async function crashingWorld(at = "questions") {
  const { model, sandbox } = await createWorld();
  const armed = join(sandbox.root, "armed");
  const preload = sandbox.write(
    join(sandbox.root, "crash.cjs"),
    `const { Socket } = require("node:net"), { write } = Socket.prototype;
     if (process.argv[1].endsWith("segue-host.cjs")) Socket.prototype.write = function (text, ...rest) {
       if (!String(text).includes('"${at}"') || !require("node:fs").existsSync("${armed}")) return write.call(this, text, ...rest);
       const crash = () => process.nextTick(() => { throw new Error("planted " + "fault"); });
       return ${at === "questions"} ? write.call(this, text, crash) : (this.cork(), crash());
     };`,
  );
  sandbox.env.NODE_OPTIONS = `--require ${preload}`;
  const { log } = hostFiles(sandbox.places, "c");
  return {
    model,
    sandbox,
    log,
    arm: () => sandbox.write(armed, ""),
    disarm: () => rmSync(armed),
    crashes: () => readFileSync(log, "utf8").split("planted fault").length - 1,
  };
}

test("after five crashes in a row all views stop and are told where the log is, and a prompt tries again", async () => {
  const { sandbox, log, arm, disarm, crashes } = await crashingWorld();
  const views = [await attach(sandbox, "c"), await attach(sandbox, "c", { kind: "web" })];
  // This host has done work, so its death is not one of the five.
  await converse(views[0], "before");
  arm();
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  for (const view of views) await expect.poll(() => view.status.problem).toContain(`Its error log is ${log}.`);
  // The other view's host may be starting while the fifth still lives.
  expect(crashes()).toBeGreaterThanOrEqual(5);
  await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
  disarm();
  expect(await converse(views[0], "hello")).toEqual({ kind: "done" });
  await expect.poll(() => views[1].status.kind).toBe("live");
});

test("a host that crashes during the handshake is given up in the same way", async () => {
  const { sandbox, log, arm, crashes } = await crashingWorld("state/snapshot");
  arm();
  await expect(attach(sandbox, "c")).rejects.toThrow(
    `crashed 5 times in a row, so it is not started again. Its error log is ${log}.`,
  );
  expect(crashes()).toBe(5);
});

test("hosts that each get work done are replaced however often they are killed", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  for (let kills = 0; kills < 6; kills++) {
    await converse(view, "hello");
    const { epoch } = view.state;
    process.kill(sandbox.hostPid("c"), "SIGKILL");
    await expect.poll(() => view.state.epoch).not.toBe(epoch);
  }
});

test("a terminal ends with the cause, and prints what was typed and not sent", async () => {
  const { sandbox, log, arm } = await crashingWorld("state/snapshot");
  const terminal = openTerminal(sandbox, "segue-tui", ["--name", "c"]);
  await terminal.waitFor("ready");
  const pid = sandbox.hostPid("c");
  process.kill(pid, "SIGSTOP");
  terminal.type("first thought\rsecond thought");
  await terminal.waitFor("> second thought");
  arm();
  process.kill(pid, "SIGKILL");
  expect(await terminal.exited).toBe(1);
  expect(terminal.text()).toContain(log);
  expect(terminal.text()).toContain("This was not sent:\nfirst thought\nsecond thought");
});

browserTest("a page shows the cause", async ({ page }) => {
  const { sandbox, log, arm } = await crashingWorld();
  await sandbox.run("segue", ["-n", "--name", "c", "hello"]);
  const server = await startServer(sandbox);
  await page.goto(server.link.replace("/#", "/chat/c#"));
  await expect.poll(() => sandbox.hostPid("c")).toBeDefined();
  const view = await attach(sandbox, "c");
  await expect.poll(() => view.state.views).toHaveLength(2);
  arm();
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await page.getByText(`Its error log is ${log}.`).waitFor();
});

test("a script whose host dies names the error log", async () => {
  const { model, sandbox, log } = await crashingWorld();
  await attach(sandbox, "c");
  const held = gate();
  model.reply({ text: ["Half", held] });
  const script = sandbox.start("segue", ["-n", "--name", "c", "hello"]);
  await expect.poll(() => script.output.stdout).toContain("Half");
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  expect(await script.done).toMatchObject({ code: 1, stderr: expect.stringContaining(log) });
});
