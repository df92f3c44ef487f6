import { expect, test, vi } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { restingState } from "../../src/protocol/state.ts";
import { Transcript } from "../../src/views/tui/transcript.ts";
import { Viewport } from "../../src/views/tui/viewport.ts";
import { gate } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { program } from "../support/sandbox.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { modesOf, openTalk, PLAIN_MODES, writeLog } from "./open.ts";

const tui = `${process.execPath} ${program("segue-tui")}`;
const rowOf = (terminal, text) =>
  terminal
    .screen()
    .split("\n")
    .findIndex((line) => line.includes(text));
const click = (row) => `\x1b[<0;5;${row + 1}M\x1b[<0;5;${row + 1}m`;
const WHEEL_UP = "\x1b[<64;5;5M";

test("the transcript pages older history in, stays still while a reply grows, and searches the whole log", async () => {
  const { model, sandbox, terminal } = await openTalk("tui", { prepare: ({ sandbox }) => writeLog(sandbox, 600) });
  await terminal.waitFor("answer 599.");
  terminal.type(keys.pageUp + WHEEL_UP);
  await terminal.waitFor("more below");
  const top = () => terminal.screen().split("\n").slice(1, 12);
  const before = top();
  model.reply("new\n".repeat(50));
  await converse(await attach(sandbox, "talk"), "from elsewhere");
  terminal.type("x");
  await terminal.waitFor("> x");
  expect(top()).toEqual(before);

  await expect.poll(() => terminal.type(keys.pageUp) ?? terminal.screen()).toMatch(/question 4\d\d\./);
  terminal.type(`${keys.ctrl("f")}ANSWER 7.`);
  await terminal.waitFor(/answer 7\.[\s\S]*Message 1 of 1/);
  terminal.type(`${keys.ctrl("c")}\x1b[1;5F`);
  await terminal.waitFor(/new\n[\s\S]*> x/);
});

test("a tool row opens by click and by Ctrl+O, code is copied, and the panels open at 60x16", async () => {
  const { model, terminal } = await openTalk("tui", { args: ["--no-confirm"], cols: 60, rows: 16 });
  model.reply(shellCall("seq 101 103"), "```js\nlet a =\t1;\n```");
  terminal.enter("begin");
  await terminal.waitFor(/let a = +1;[\s\S]*ready · auto-approve/);
  expect(terminal.screen()).not.toContain("102");
  terminal.type(click(rowOf(terminal, "✓ shell")));
  await terminal.waitFor("│ 102");
  terminal.type(keys.ctrl("o").repeat(2));
  await terminal.waitForGone("│ 102");
  terminal.type(keys.ctrl("o"));
  await terminal.waitFor("│ 102");

  terminal.type(`${keys.ctrl("y")}code\r`);
  await expect.poll(terminal.raw).toContain(`\x1b]52;c;${btoa("let a =\t1;")}\x07`);
  terminal.type("\x1bOR");
  await terminal.waitFor(/Context window[\s\S]*System prompt +~\d/);
  terminal.type(keys.f1);
  await terminal.waitFor("Alt+Enter");
  terminal.resize(160, 50);
  await terminal.waitFor("Copy a message");
  await expect.poll(() => rowOf(terminal, "auto-approve")).toBe(49);
});

test("the picker opens another conversation, and one Enter runs a command under the menu", async () => {
  const { sandbox, terminal } = await openTalk("tui");
  await converse(await attach(sandbox, "earlier"), "about apples");
  terminal.type("/model");
  await terminal.waitFor("/models [text]");
  terminal.enter();
  await terminal.waitFor("Model: local/mock");
  terminal.type("/resume\rearl\r");
  await terminal.waitFor("Echo: about apples");
});

test("shading follows the terminal's background", async () => {
  const { terminal } = await openTalk("tui");
  expect(terminal.raw()).toContain("\x1b]11;?");
  terminal.type("\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
  await expect.poll(terminal.raw).toContain("48;5;255");
  terminal.type("\x1b]11;rgb:1010/1010/1010\x07x");
  await terminal.waitFor(/> x\n/);
  expect(terminal.raw()).toContain("48;5;236");
});

test("mouse events that are still on their way when it quits do not reach the shell", async () => {
  const { sandbox } = await createWorld();
  const terminal = openTerminal(sandbox, "/bin/sh", ["-c", `${tui}; echo back; read line; echo "got:$line:"`], {
    latency: 200,
  });
  await terminal.waitFor("ready");
  terminal.emulator.buffer.onBufferChange(() => setTimeout(terminal.type, 100, WHEEL_UP));
  terminal.type(keys.ctrl("d"));
  await terminal.waitFor("back");
  terminal.enter("clean");
  await terminal.waitFor("got:clean:");
});

test("--inline keeps the scrollback, also on a resize, and has the status bar", async () => {
  const { model, sandbox } = await createWorld();
  const half = gate();
  model.reply({ text: ["first half", half, ", second half"] });
  const terminal = openTerminal(sandbox, "/bin/sh", ["-c", `seq 1000 1100; exec ${tui} --inline`]);
  await terminal.waitFor("ready");
  terminal.enter("begin");
  await terminal.waitFor("first half");
  terminal.resize(120, 20);
  half.open();
  await terminal.waitFor(/second half\s+>\nready/);
  expect(terminal.isAltScreen()).toBe(false);
  expect(terminal.text()).toMatch(/^1000\n[\s\S]*\n1100\n/);
});

test("the link to the browser is one line, and the terminal parks, wakes and leaves", async () => {
  const { sandbox, terminal } = await openTalk("tui", { cols: 60 });
  terminal.enter("/restart web");
  await terminal.waitFor(/^http:\/\/127\.0\.0\.1:\d+\/chat\/talk#code=[\w%-]{20,}$/m);
  terminal.type("still usable");
  await terminal.waitFor("> still usable");
  const browser = await attach(sandbox, "talk", { kind: "web" });
  await terminal.waitFor("Parked");
  await expect.poll(() => browser.state.draft.text).toBe("still usable");
  await replaceDraft(browser, "changed there");
  await browser.submit("/restart cli");
  await terminal.waitFor("> changed there");
  expect(terminal.isAltScreen()).toBe(false);

  terminal.enter(`${keys.ctrl("u")}/restart web`);
  await terminal.waitFor("Parked");
  terminal.enter();
  await terminal.waitForGone("Parked");
  terminal.enter("/restart web");
  await terminal.waitFor("Parked");
  terminal.type(keys.ctrl("d"));
  expect(await terminal.exited).toBe(0);
  expect(await converse(browser, "still there?")).toEqual({ kind: "done" });
});

test("a streamed token touches as few messages at 10,000 as at 100", () => {
  const touched = (count) => {
    const messages = Array.from({ length: count }, (_, index) => ({ role: "user", content: `message ${index}` }));
    const read = vi.fn(Reflect.get);
    const history = { start: 0, messages: new Proxy(messages, { get: read }), revision: "" };
    const state = restingState("talk", "", history, { tools: [], toolFormat: "tool" });
    const transcript = new Transcript(false);
    const viewport = Object.assign(new Viewport(transcript), { height: 20 });
    const asides = [];
    transcript.update({ ...state, reply: { text: "a", reasoning: "" } }, asides, 80, 80);
    read.mockClear();
    const drawn = vi.spyOn(transcript, "block");
    transcript.update({ ...state, reply: { text: "ab", reasoning: "" } }, asides, 80, 80);
    expect(viewport.rows().at(-1).line.at(-1).text).toBe("ab");
    return read.mock.calls.length + drawn.mock.calls.length;
  };
  expect(touched(10_000)).toBe(touched(100));
});

test("a crash gives the terminal back, with the error on the ordinary screen", async () => {
  const { sandbox } = await createWorld();
  const fault = sandbox.write("fault.cjs", 'process.on("SIGUSR2", () => { throw new Error("a fault"); });');
  const terminal = openTerminal(sandbox, process.execPath, ["--require", fault, program("segue-tui")]);
  await terminal.waitFor("ready");
  process.kill(terminal.pid, "SIGUSR2");
  expect(await terminal.exited).toBe(1);
  expect(modesOf(terminal)).toEqual(PLAIN_MODES);
  expect(terminal.text()).toContain("Error: a fault");
});
