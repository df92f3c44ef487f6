import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { dist, program } from "../support/sandbox.ts";
import { attach } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";
import { openTalk, timesIn, writeLog } from "./open.ts";

const segue = `${process.execPath} ${program("segue")}`;

test("200 streamed lines reach the scrollback once each, across a resize, with the prompt usable", async () => {
  const { model, terminal } = await openTalk("cli");
  const lines = Array.from({ length: 200 }, (_, line) => `line ${line}.\n`);
  const half = gate();
  model.reply({ text: [...lines.slice(0, 100), half, ...lines.slice(100)] });
  terminal.enter("begin");
  await terminal.waitFor("line 99.");
  terminal.type("typed meanwhile");
  await terminal.waitFor("> typed meanwhile");
  terminal.resize(50, 16);
  half.open();
  await terminal.waitFor(/line 199\.\n\n> typed meanwhile$/);
  expect(terminal.text()).toContain(`> begin\n\n${lines.join("")}`);
  expect(terminal.raw()).not.toMatch(/\x1b\[[23]J/);
});

test("resuming prints the last exchanges, and what replaces an undone one is printed too", async () => {
  const { terminal } = await openTalk("cli", { prepare: ({ sandbox }) => writeLog(sandbox, 300) });
  await terminal.waitFor(/294 earlier messages; \/log shows more\.\s+> question 294\.[\s\S]*answer 299\./);
  terminal.enter("first");
  await terminal.waitFor(/Echo: first\n\n>$/);
  terminal.enter("/undo 2");
  terminal.enter("second");
  await terminal.waitFor(/> second\s+Echo: second/);
});

test("with TERM=dumb it writes no escape code, takes input during a turn, and refuses the TUI", async () => {
  const { model, sandbox, terminal } = await openTalk("cli", { env: { TERM: "dumb" } });
  const half = gate();
  model.reply({ text: ["One moment", half], ...shellCall("touch made; echo did-$?") }, "Done.");
  terminal.enter("begin");
  await terminal.waitFor("One moment");
  terminal.type("latex\x7fr\n/restart tui\n");
  await terminal.waitFor("(TERM=dumb)");
  half.open();
  await terminal.waitFor(/\$ touch made; echo did-\$\?\ny yes/);
  terminal.type("y");
  await terminal.waitFor(/did-0[\s\S]*Echo: later\n>$/);
  terminal.type(keys.ctrl("d"));
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw()).not.toContain("\x1b");
  expect(promptsIn(sandbox.log("talk"))).toEqual(["begin", "later"]);
});

test("between two pipes it takes keys from the terminal, and keeps the prompt out of its output", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("touch made"), "Done.");
  const terminal = openTerminal(sandbox, "/bin/sh", ["-c", `echo piped | ${segue} look > out; echo ==; cat out`]);
  await terminal.waitFor("y yes");
  terminal.type("y");
  await expect.poll(() => model.requests.length).toBe(2);
  terminal.enter("/detach");
  await terminal.exited;
  const output = terminal.text().split("==")[1];
  expect(output).toMatch(/> look[\s\S]*piped[\s\S]*✓ shell touch made/);
  expect(output).not.toContain("y yes");
  expect(terminal.raw()).not.toContain("\x1b");
});

test("with no terminal at all it ends when the prompts' turns do", async () => {
  const { sandbox } = await createWorld();
  const { code, stdout } = await sandbox.run("segue", ["one", "-", "two"], { input: "piped", detached: true });
  expect(stdout).toMatch(/Echo: one[\s\S]*Echo: two\n$/);
  expect(code).toBe(0);
});

test("keys typed before it starts, during a switch and during a restart all arrive", async () => {
  const { sandbox } = await createWorld();
  const terminal = openTerminal(sandbox, "segue", ["--name", "talk"]);
  terminal.enter("typed ahead");
  await terminal.waitFor("Echo: typed ahead");
  terminal.type("/restart tui\rduring the switch");
  await expect.poll(() => terminal.isAltScreen() && terminal.screen()).toMatch(/> during the switch/);
  terminal.type(`${keys.f2}, and F2\r`);
  await terminal.waitFor(/Echo: during the switch, and F2\n\n>$/);
  expect(terminal.isAltScreen()).toBe(false);
  expect(timesIn(terminal.text(), "Echo: typed ahead")).toBe(1);
  expect(terminal.text()).not.toContain("/restart");

  terminal.type("/restart\rduring the restart");
  await terminal.waitFor(/F1 the keys[\s\S]*F1 the keys[\s\S]*> during the restart$/);
  terminal.type(`${keys.ctrl("u")}/new other\rin the new one\r`);
  await terminal.waitFor("Echo: in the new one");
  expect(promptsIn(sandbox.log("other"))).toEqual(["in the new one"]);
});

test("a prompt that the host refuses comes back, and a secret is shown and kept nowhere", async () => {
  const { sandbox } = await createWorld({ MODEL: "", OPENAI_API_KEY: "", ANTHROPIC_API_KEY: "" });
  sandbox.recorded("native-tools");
  const terminal = openTerminal(sandbox, "segue", ["--name", "native-tools"]);
  await terminal.waitFor("Enter confirms");
  terminal.type("n\r");
  terminal.enter("now fix it");
  await terminal.waitFor(/✗ .*workspace[\s\S]*> now fix it$/);

  const watcher = await attach(sandbox, "native-tools");
  terminal.enter(`${keys.ctrl("u")}/setup`);
  await terminal.waitFor("Which provider?");
  terminal.enter("anthropic");
  await terminal.waitFor("API key");
  terminal.type("hush-hush");
  await terminal.waitFor("> *********");
  expect(watcher.state.draft.text).toBe("");
  terminal.type(keys.ctrl("c") + keys.up);
  await terminal.waitFor(/> \/setup$/);
  expect(terminal.raw()).not.toContain("hush");
});

test("a reply that is tried again is printed from where it differs, with none of it left out", async () => {
  const { model, terminal } = await openTalk("cli");
  const [cut, again] = [gate(), gate()];
  model.reply(
    { text: ["Hello there\nfirst try\nand", cut], cut: true },
    { text: ["Hel", again, "p is here\nsecond try"] },
  );
  terminal.enter("begin");
  await terminal.waitFor("first try");
  cut.open();
  await again.reached;
  terminal.type("x");
  await terminal.waitFor("> x");
  again.open();
  await terminal.waitFor(/dropped.*\s+Help is here\nsecond try/);
});

test("a frozen host does not keep the user: a second Ctrl+D leaves", async () => {
  const { sandbox, terminal } = await openTalk("cli");
  process.kill(sandbox.hostPid("talk"), "SIGSTOP");
  terminal.type(keys.ctrl("d").repeat(2));
  expect(await terminal.exited).toBe(0);
});

test("where the TUI's code fails to load, a switch gives the message that a launch gives", async () => {
  const { sandbox } = await createWorld();
  const broken = join(sandbox.root, "broken");
  cpSync(dist, broken, { recursive: true });
  const bundle = join(broken, "terminal.cjs");
  // The build may break a line in the middle of a string.
  const code = readFileSync(bundle, "utf8").replaceAll("\\\n", "");
  writeFileSync(
    bundle,
    code.replace(/[\w$]+\("Segue", ?"accent", ?"bold"\)/, '(() => { throw new Error("torn"); })()'),
  );
  const message = "The TUI's code failed to load: torn.";

  const launched = openTerminal(sandbox, process.execPath, [join(broken, "segue-tui.cjs")]);
  expect(await launched.exited).toBe(1);
  expect(launched.text()).toContain(message);
  const terminal = openTerminal(sandbox, process.execPath, [join(broken, "segue.cjs")]);
  terminal.type("/restart tui\r/restart tui\rstill here\r");
  await terminal.waitFor("Echo: still here");
  expect(timesIn(terminal.text(), message)).toBe(2);
});

test("an answer that ends the host does not come back as the draft", async () => {
  const { model, sandbox, terminal } = await openTalk("cli", { args: ["-y"] });
  model.reply(shellCall("bg sleep 300"), "Started.");
  terminal.enter("begin");
  await terminal.waitFor("Started.");
  terminal.enter("/restart");
  await terminal.waitFor("Yes, restart");
  terminal.type("y\r");
  await terminal.waitFor(/F1 the keys[\s\S]*F1 the keys/);
  terminal.enter("next");
  await terminal.waitFor("Echo: ");
  expect(promptsIn(sandbox.log("talk"))).toEqual(["begin", "next"]);
});

test("--show-hidden shows the system prompt", async () => {
  const { terminal } = await openTalk("cli", { args: ["--show-hidden"] });
  await expect.poll(terminal.text).toContain("You are Segue");
});
