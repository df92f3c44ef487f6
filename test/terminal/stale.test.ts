import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { keys } from "../support/pty.ts";
import { attach, messageAt } from "../support/view.ts";
import { promptsIn } from "../support/world.ts";
import { KINDS, openTalk, timesIn } from "./open.ts";

test("the CLI prints a prompt that another view edited or asked again, before its new reply", async () => {
  const { model, sandbox, terminal } = await openTalk("cli");
  model.reply("First reply.", "Second reply.", "Third reply.");
  terminal.enter("the original");
  await terminal.waitFor("First reply.");
  const tab = await attach(sandbox, "talk", { kind: "web" });
  const idle = () => expect.poll(() => tab.state.turn).toBeNull();
  await idle();
  await tab.request("message/retype", { id: "e", ...messageAt(tab, 1), text: "the edited", rerun: true });
  await terminal.waitFor(/Edited:\s+> the edited\s+Second reply\./);
  await idle();
  await tab.request("turn/start", { id: "r", from: messageAt(tab, 2) });
  await terminal.waitFor(/Asking again:\s+> the edited\s+Third reply\./);
  expect(["the original", "the edited", "Second reply."].map((text) => timesIn(terminal.text(), text))).toEqual([
    1, 2, 1,
  ]);
});

test.each(KINDS)(
  "with the host frozen, the %s says so and shows the prompt that waits, which then runs once",
  async (kind) => {
    const { sandbox, terminal } = await openTalk(kind);
    process.kill(sandbox.hostPid("talk"), "SIGSTOP");
    terminal.enter("are you there");
    await terminal.waitFor("Sending: are you there");
    await terminal.waitFor("The host does not answer");
    process.kill(sandbox.hostPid("talk"), "SIGCONT");
    await terminal.waitFor("Echo: are you there");
    await terminal.waitForGone("does not answer");
    expect(promptsIn(sandbox.log("talk"))).toEqual(["are you there"]);
  },
);

test.each(KINDS)("in the %s a queued prompt waits while it is edited", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind);
  const held = gate();
  model.reply({ text: ["Slow ", held, "reply."] });
  const watcher = await attach(sandbox, "talk");
  terminal.enter("go");
  terminal.enter("later");
  await terminal.waitFor("queued: later");
  terminal.type(keys.up);
  await terminal.waitFor("e edit");
  terminal.type("e");
  await expect.poll(() => watcher.state.queue.prompts[0].editor).toBeDefined();
  held.open();
  await expect.poll(() => watcher.state.turn).toBeNull();
  terminal.enter(", edited");
  await terminal.waitFor("Echo: later, edited");
});

test.each(KINDS)("in the %s an edit at an approval that is refused is back in its field", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind);
  sandbox.write("f", "one\n");
  const patch = "<<<<<<< ORIGINAL\none\n=======\ntwo\n>>>>>>> UPDATED";
  model.reply({ calls: [{ name: "patch", input: { path: "f", patch } }] }, "Patched.");
  terminal.enter("go");
  await terminal.waitFor("e edit");
  terminal.type("e");
  await terminal.waitFor("runs it as edited");
  terminal.enter("?");
  await terminal.waitFor("Your edit was not run");
  await expect.poll(terminal.screen).toMatch(/runs it as edited.*UPDATED\?/s);
  terminal.enter(keys.backspace);
  await terminal.waitFor("Patched.");
  expect(readFileSync(join(sandbox.workspace, "f"), "utf8")).toBe("two\n");
});

test.each(KINDS)("the %s asks about calls that wait side by side one after another", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind);
  const calls = ["a", "b"].map((name) => ({
    name: "read",
    input: { path: sandbox.write(join(sandbox.home, name), `text of ${name}`) },
  }));
  model.reply({ calls }, "Read them.");
  terminal.enter("go");
  await terminal.waitFor("home/a?");
  terminal.type("y");
  await terminal.waitFor("home/b?");
  terminal.type("n");
  await expect
    .poll(() => sandbox.log("talk").flatMap(({ metadata }) => metadata?.segue?.result?.status ?? []))
    .toEqual(["ok", "declined"]);
});
