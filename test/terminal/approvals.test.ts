import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exact, visible } from "../../src/protocol/visible.ts";
import { previewLines } from "../../src/views/terminal/draw/tool.ts";
import { plainText } from "../../src/views/terminal/text/line.ts";
import { keys } from "../support/pty.ts";
import { attach, nextApproval } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { KINDS, openTalk } from "./open.ts";

const OFF_SCREEN = "The start of this is off the screen";
const drawn = (kind, text) =>
  previewLines({ kind, text }, { width: 60, soft: false }).map((line) => plainText(line).trim());

test.each([
  ["a zero-width space", "a\u200bb", "a\\u200bb"],
  ["joiners and a BOM", "a\u200c\u200d\u2060\ufeff", "a\\u200c\\u200d\\u2060\\ufeff"],
  ["tags", "a\u{e0041}\u{e007f}", "a\\u{e0041}\\u{e007f}"],
  ["selectors", "1\ufe0f\u{e0100}⚠️\ufe0f", "1\\ufe0f\\u{e0100}⚠️\\ufe0f"],
  ["blanks that are no space", "a\u00a0\u00ad\u3164\u2800b", "a\\xa0\\xad\\u3164\\u2800b"],
  ["letters and emoji, which stay", "é 漢字 👍🏽 ⚠️", "é 漢字 👍🏽 ⚠️"],
])("an approval writes out %s", (_, text, shown) => {
  expect(exact(text)).toBe(shown);
  expect(drawn("command", text)).toEqual([`$ ${shown}`]);
  expect(drawn("diff", `@@ -0,0 +1 @@\n+${text}`)).toEqual([`1 +${shown}`]);
});

test("prose keeps the joiners that it is spelled with", () => {
  expect(visible("👩‍👩‍👧 می‌خواهم")).toBe("👩‍👩‍👧 می‌خواهم");
});

test("marks that each take a cell cannot push a command's end off its row", () => {
  expect(drawn("command", `echo a${"\u0903".repeat(100)};rm x`).at(-1)).toBe(";rm x");
});

test.each([
  ["the CLI", {}, "\n".repeat(200)],
  ["the CLI, where one line fills the screen,", {}, `;${" ".repeat(3000)}`],
  ["a plain terminal", { TERM: "dumb" }, "\n".repeat(200)],
])("%s marks an approval whose start is off the screen, and shows it by pages", async (_, env, padding) => {
  const { model, sandbox, terminal } = await openTalk("cli", { env });
  model.reply(shellCall(`touch X${padding}echo hi`));
  terminal.enter("go");
  await terminal.waitFor(OFF_SCREEN);
  expect(terminal.screen()).not.toContain("touch X");
  terminal.type(keys.ctrl("o"));
  await expect.poll(terminal.screen).toMatch(/Allow shell\?\n {2}\$ touch X.*Lines 1 to \d+ of/s);
  terminal.type(keys.ctrl("o"));
  await terminal.waitFor(/Lines [12]\d to \d+ of/);
  terminal.type("y");
  await expect.poll(() => existsSync(join(sandbox.workspace, "X"))).toBe(true);
});

test("the CLI names an approval again beneath later output, and marks it once it has scrolled away", async () => {
  const { model, terminal } = await openTalk("cli");
  model.reply(shellCall("touch X"));
  terminal.enter("go");
  await terminal.waitFor("e edit");
  terminal.enter("/effort");
  await terminal.waitFor(/Effort: .*\n\n\? Allow shell\? +\(above\)\ny yes/);
  terminal.enter("/help");
  await terminal.waitFor(OFF_SCREEN);
  terminal.type(keys.ctrl("o"));
  await expect.poll(terminal.screen).toContain("$ touch X");
});

test("the TUI says when it is too small for an approval", async () => {
  const { model, terminal } = await openTalk("tui");
  model.reply(shellCall("touch X"));
  terminal.enter("go");
  await terminal.waitFor("e edit");
  terminal.resize(80, 5);
  await terminal.waitFor("Enlarge the window");
});

test.each([
  ["cli", "r", "declines with this reason", "not yet, no"],
  ["tui", "e", "runs it as edited", "touch anot yet, no"],
])("in the %s, text begun with %s is kept when another view answers first", async (kind, key, field, kept) => {
  const { model, sandbox, terminal } = await openTalk(kind);
  const tab = await attach(sandbox, "talk", { kind: "web" });
  model.reply(shellCall("touch a"), shellCall("touch b"));
  terminal.enter("go");
  await terminal.waitFor("e edit");
  terminal.type(key);
  await terminal.waitFor(field);
  terminal.type("not ");
  await tab.request("approval/answer", { id: (await nextApproval(tab)).id, answer: { kind: "yes" } });
  await terminal.waitFor("no longer waits");
  await expect.poll(() => tab.state.approvals[0]?.summary).toBe("touch b");
  terminal.type("y");
  await terminal.waitFor("not y");
  terminal.type("et, no\r\r");

  await expect.poll(() => tab.state.draft.text).toBe(kept);
  expect([tab.state.approvals.length, tab.state.queue.prompts]).toEqual([1, []]);
  expect(promptsIn(sandbox.log("talk"))).toEqual(["go"]);
});

test("a reason may begin with a slash", async () => {
  const { model, sandbox, terminal } = await openTalk("cli");
  model.reply(shellCall("touch a"), "Understood.");
  terminal.enter("go");
  await terminal.waitFor("e edit");
  terminal.type("r");
  await terminal.waitFor("declines with this reason");
  terminal.enter("/login must stay");
  await expect.poll(() => JSON.stringify(sandbox.log("talk"))).toContain("/login must stay");
});

test.each(KINDS)("the %s counts the approvals that wait behind the one shown", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind);
  const read = (name) => ({ name: "read", input: { path: sandbox.write(join(sandbox.home, name), name) } });
  model.reply({ calls: ["a", "b", "c"].map(read) });
  terminal.enter("go");
  await terminal.waitFor("2 more after this");
  const tab = await attach(sandbox, "talk", { kind: "web" });
  await tab.request("approval/answer", { id: tab.state.approvals[2].id, answer: { kind: "yes" } });
  await terminal.waitFor("1 more after this");
});
