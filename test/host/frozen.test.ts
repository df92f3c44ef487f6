import { expect, onTestFinished, test, vi } from "vitest";
import { readServerRecord } from "../../src/client/server-record.ts";
import { ServerPulse } from "../../src/handover/web/server-pulse.ts";
import { unlessGivenUp } from "../../src/views/script/lost-host.ts";
import { gate } from "../support/model-server.ts";
import { openTerminal } from "../support/pty.ts";
import { attach } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

function useFakeClock() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
}

test("a script says that its host is frozen, one Ctrl+C ends it, and its turn stops when the host wakes", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  model.reply({ text: ["Half", gate()] });
  const script = sandbox.start("segue", ["-n", "--name", "c", "hello"]);
  await expect.poll(() => script.output.stdout).toContain("Half");
  process.kill(sandbox.hostPid("c"), "SIGSTOP");
  await expect.poll(() => script.output.stderr).toContain("The host of c does not answer. Waiting up to 60 s");
  script.child.kill("SIGINT");
  expect((await script.done).code).toBe(130);
  process.kill(sandbox.hostPid("c"), "SIGCONT");
  await expect.poll(() => view.state.turn).toBeNull();
});

test("a script gives up after a minute of unbroken silence", async () => {
  useFakeClock();
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const link = { state: { id: "c" }, machine: null, subscribe: (look) => Object.assign(link, { look }) && (() => {}) };
  const outcome = vi.fn();
  unlessGivenUp(new Promise(() => {}), link, new AbortController().signal).then(outcome);
  for (const silent of [true, false, true]) {
    Object.assign(link, { silent }).look();
    await vi.advanceTimersByTimeAsync(59_000);
  }
  expect(outcome).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect(outcome).toHaveBeenCalledWith(expect.stringContaining("does not answer"));
});

test("a parked terminal names a frozen server's PID, and says when it answers again", async () => {
  const { sandbox } = await createWorld();
  const terminal = openTerminal(sandbox, "segue", ["--name", "c"], { cols: 200 });
  await terminal.waitFor("local/mock");
  terminal.enter("/restart web");
  await terminal.waitFor("#code=");
  await attach(sandbox, "c", { kind: "web" });
  await terminal.waitFor("Parked");
  const { pid } = readServerRecord(sandbox.places);
  process.kill(pid, "SIGSTOP");
  await terminal.waitFor(`does not answer. Resume it with "kill -CONT ${pid}"`);
  process.kill(pid, "SIGCONT");
  await terminal.waitFor("answers again");
});

test.each([
  ["that beats", " ", 30],
  ["of an older build, which never beats,", "\n", 1],
])("a server %s is not called frozen", async (_, text, times) => {
  const { sandbox } = await createWorld();
  useFakeClock();
  const say = vi.fn();
  const pulse = new ServerPulse(sandbox.places, { url: "http://server", target: {} }, say);
  for (let beat = 0; beat < 30; beat++) {
    if (beat < times) pulse.heard(text);
    vi.advanceTimersByTime(2100);
  }
  pulse.stop();
  vi.useRealTimers();
  expect(say).not.toHaveBeenCalled();
});
