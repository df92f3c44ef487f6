import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { isAlive, program } from "../support/sandbox.ts";
import { attach } from "../support/view.ts";
import { promptsIn, shellCall, untilFile } from "../support/world.ts";
import { KINDS, modesOf, openTalk, PLAIN_MODES, PROGRAMS, timesIn } from "./open.ts";

describe.each(KINDS)("the %s", (kind) => {
  test("streams a reply, shows a running command, and lets no control code through", async () => {
    const { model, sandbox, terminal } = await openTalk(kind);
    const half = gate();
    const command = `printf 'early\\033[2J\\033]0;title\\007\\n'; ${untilFile("go")} #\x1b[2K\r`;
    model.reply(
      { reasoning: "Let me think.", text: ["**First** 🇸", half, "🇪 half\x1b[2J"], ...shellCall(command) },
      "Done.",
    );
    terminal.enter("begin");
    await terminal.waitFor("First");
    half.open();
    await terminal.waitFor("y yes");
    expect(terminal.text()).toContain("#\\x1b[2K\\x0d");
    expect(terminal.raw()).toContain("\x07");
    terminal.type("y");
    await terminal.waitFor(/● shell .* \d+s\n +│ early/);
    sandbox.write("go", "");
    await terminal.waitFor("Done.");
    expect(terminal.text()).toMatch(/> begin\s+▸ Thinking {2}Let me think.\s+First 🇸🇪 half\\x1b\[2J/);
    expect(timesIn(terminal.text(), "First")).toBe(1);
    expect(terminal.raw()).not.toMatch(/\x1b\[2J|\x1b\]0;/);

    await terminal.waitForGone("Esc interrupts");
    terminal.type(keys.ctrl("d"));
    expect(await terminal.exited).toBe(0);
    expect(modesOf(terminal)).toEqual(PLAIN_MODES);
    expect(terminal.text()).toContain(`${PROGRAMS[kind]} --name talk`);
  });

  test("queues a long paste exactly, edits and drops queued prompts, and keeps the draft on Ctrl+C", async () => {
    const { model, sandbox, terminal } = await openTalk(kind);
    model.reply({ text: ["Working on it", gate()] });
    terminal.enter("begin");
    await terminal.waitFor("Working on it");
    const pasted = Array.from({ length: 500 }, (_, line) => `\tline ${line} `).join("\n");
    terminal.type(`${keys.paste(pasted.replaceAll("\n", "\r"))}\rsecond\rthird\r`);
    await terminal.waitFor("queued: third");
    terminal.type(keys.up);
    await terminal.waitFor("d drop");
    terminal.type("d");
    await terminal.waitForGone("queued: third");
    terminal.type(`${keys.up}e`);
    await terminal.waitFor("Enter saves");
    terminal.enter(" thoughts");
    await terminal.waitFor("queued: second thoughts");

    terminal.type(`a draft${keys.ctrl("c")}`);
    await terminal.waitFor(/held: second thoughts[\s\S]*> a draft/);
    terminal.enter(keys.ctrl("u"));
    await terminal.waitFor("Echo: second thoughts");
    expect(promptsIn(sandbox.log("talk"))).toEqual(["begin", pasted, "second thoughts"]);
  });

  test("takes yes and no in full as answers, shows what is queued meanwhile, and marks a cut reply once", async () => {
    const { model, sandbox, terminal } = await openTalk(kind);
    model.reply(shellCall("touch a"), shellCall("touch b"), { text: ["Half a reply", gate()] });
    terminal.enter("begin");
    await terminal.waitFor(/\$ touch a\s+y yes/);
    terminal.type("later\r");
    await terminal.waitFor("queued: later");
    terminal.type("yes\r");
    await terminal.waitFor(/\$ touch b[\s\S]*y yes/);
    terminal.type("y");
    await terminal.waitFor("Half a reply");
    terminal.type(`es\r${keys.ctrl("c")}`);
    await terminal.waitFor(/Half a reply\s+\[interrupted\][\s\S]*held: later/);
    expect(["a", "b"].filter((name) => existsSync(join(sandbox.workspace, name)))).toEqual(["a", "b"]);
    expect((await attach(sandbox, "talk")).state.queue.prompts.map(({ text }) => text)).toEqual(["later"]);
  });

  test("declines with a reason, edits a call, and shows a long preview in full", async () => {
    const { model, sandbox, terminal } = await openTalk(kind);
    const content = Array.from({ length: 40 }, (_, line) => `row ${line}.`).join("\n");
    model.reply({ calls: [{ name: "save", input: { path: "long.txt", content } }] }, shellCall("touch a"), "Done.");
    terminal.enter("begin");
    await terminal.waitFor(/\+row 0\.[\s\S]*y yes/);
    if (kind === "tui") {
      expect(terminal.screen()).toMatch(/\d+ more lines \(PgDn\)/);
      terminal.type(keys.pageDown.repeat(4));
    }
    await terminal.waitFor("+row 39.");
    terminal.type("r");
    await terminal.waitFor("declines with this reason");
    terminal.enter("too long");
    await terminal.waitFor(/\$ touch a\s+y yes/);
    terminal.type("e");
    await terminal.waitFor("runs it as edited");
    terminal.enter(`${keys.backspace}b`);
    await terminal.waitFor("Done.");
    expect(["long.txt", "a", "b"].filter((file) => existsSync(join(sandbox.workspace, file)))).toEqual(["b"]);
    expect(terminal.text()).toContain("Declined by user: too long");
  });

  test("completes commands and paths, recalls and searches earlier input, and writes in $EDITOR", async () => {
    const { sandbox, terminal } = await openTalk(kind, { env: { EDITOR: "printf ' and\\tmore\\n' >>" } });
    sandbox.write("notes.md", "");
    terminal.type("/resta\t\t");
    await terminal.waitFor(/cli +the plain[\s\S]*web +the browser/);
    terminal.enter(`${keys.ctrl("u")}/tok\t`);
    await terminal.waitFor("from the cache");
    terminal.type("!echo no\t");
    await terminal.waitFor("> !echo notes.md");
    terminal.enter();
    await terminal.waitFor("│ notes.md");
    terminal.type(keys.up + keys.up);
    await expect.poll(() => terminal.screen()).toMatch(/> \/tokens[^>]*$/);
    terminal.type(`${keys.down}${keys.down}${keys.ctrl("r")}echo\r${keys.ctrl("a")}\x1b[3~${keys.ctrl("g")}`);
    await terminal.waitFor("notes.md  and    more");
    terminal.enter();
    await expect.poll(() => promptsIn(sandbox.log("talk")).at(-1)).toMatch(/^echo notes.md {2}and\tmore/);
    expect(readFileSync(join(sandbox.places.data, "history.pt"), "utf8")).toContain("\n+/tokens");
  });

  test("shows a call written as text once, edits a message, clears, and leaves when the terminal closes", async () => {
    needs("git");
    const env = { TOOL_FORMAT: "markdown", EDITOR: "echo edited >" };
    const { model, sandbox, terminal } = await openTalk(kind, { env, args: ["--no-confirm"] });
    const half = gate();
    model.reply({ text: ["Before.\n```shell\necho $((6", half, " * 7))\n```\n"] }, "After.");
    terminal.enter("begin");
    await terminal.waitFor("○ shell echo $((6");
    half.open();
    await terminal.waitFor(/> begin\s+Before\.\s+✓ shell echo \$\(\(6 \* 7\)\)\s+[→│] 42\s+After\./);
    await terminal.waitForGone("Esc interrupts");
    terminal.enter("/edit");
    await terminal.waitFor("Edited message");
    expect(promptsIn(sandbox.log("talk"))).toEqual(["edited"]);
    terminal.type("/clear\rlast words");
    await terminal.waitFor("> last words");
    await expect.poll(terminal.screen).not.toContain("After.");

    terminal.hangUp();
    await expect.poll(() => isAlive(terminal.pid)).toBe(false);
    expect((await attach(sandbox, "talk")).state.draft.text).toBe("last words");
  });

  test("counts down to a retry, and says when a view joins, the host is lost, and it is stopped", async () => {
    const { model, sandbox, terminal } = await openTalk(kind, { env: { NO_COLOR: "1" } });
    model.reply({ status: 429, headers: { "retry-after": "30" } });
    terminal.enter("begin");
    await terminal.waitFor(/Retrying in \d+s/);
    terminal.type(keys.escape);
    await terminal.waitFor("Interrupted.");
    process.kill(sandbox.hostPid("talk"), "SIGKILL");
    await terminal.waitFor(/The host was lost[\s\S]*Reconnected/);
    await attach(sandbox, "talk", { kind: "web" });
    await terminal.waitFor("A browser joined");
    await sandbox.run("segue", ["stop", "talk"]);
    expect(await terminal.exited).toBe(0);
    expect(terminal.text()).toContain("talk was stopped.");
    expect(terminal.raw()).not.toMatch(/\x1b\[[\d;]*[34][0-8](;\d+)*m/);
  });

  test("gives the terminal back on Ctrl+Z and on SIGTERM, and keeps the draft", async () => {
    const { sandbox, terminal: first } = await openTalk(kind);
    first.type("half a thought");
    await first.waitFor("> half a thought");
    process.kill(first.pid, "SIGTERM");
    expect(await first.exited).toBe(143);
    expect(modesOf(first)).toEqual(PLAIN_MODES);

    const shell = openTerminal(sandbox, "/bin/bash", ["--norc"], { env: { PS1: "shell$ " } });
    shell.enter(`${process.execPath} ${program(PROGRAMS[kind])} --name talk`);
    await shell.waitFor("> half a thought");
    shell.type(keys.ctrl("z"));
    await shell.waitFor(/Stopped[\s\S]*shell\$$/);
    expect(modesOf(shell)).toMatchObject({ alternate: false, mouseTrackingMode: "none" });
    shell.enter("fg");
    await shell.waitFor("> half a thought");
    shell.enter(" more");
    await shell.waitFor("Echo: half a thought more");
  });
});
