import { expect, test } from "vitest";
import { keys } from "../support/pty.ts";
import { attach, command, converse } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { KINDS, openTalk, writeLog } from "./open.ts";

test.each(KINDS)("after /clear in the %s, messages in the place of undone ones are shown", async (kind) => {
  const { sandbox, terminal } = await openTalk(kind, { prepare: ({ sandbox }) => writeLog(sandbox, 6) });
  const tab = await attach(sandbox, "talk", { kind: "web" });
  await terminal.waitFor("answer 5.");
  terminal.enter("/clear");
  await expect.poll(terminal.screen).not.toContain("answer 5.");
  // All of it arrives between two frames.
  process.kill(terminal.pid, "SIGSTOP");
  await command(tab, "/undo 2");
  await converse(tab, "anew");
  process.kill(terminal.pid, "SIGCONT");
  await terminal.waitFor(/> anew\s+Echo: anew/);
  expect(terminal.screen()).not.toContain("answer 3.");
});

test("the TUI shows a failure until it is retried or undone", async () => {
  const { model, terminal } = await openTalk("tui");
  model.reply({ status: 400 }, "Worked.", { status: 400 });
  for (const cure of ["/retry", "/undo"]) {
    terminal.enter("go");
    await terminal.waitFor(/refused the request.*ready/s);
    terminal.enter(cure);
    await terminal.waitFor(cure === "/retry" ? /Worked\..*ready/s : "Removed the last message");
    expect(terminal.text()).not.toContain("refused the request");
  }
});

test("find opens the folded row that matches, also where the match is wrapped", async () => {
  const prepare = ({ model, sandbox }) => {
    sandbox.write("f", `${"-".repeat(68)}needle-in-hay\nlast\n`);
    model.reply(shellCall("cat f; touch made"), "Seen.");
  };
  const { terminal } = await openTalk("tui", { args: ["-y", "look"], prepare });
  await terminal.waitFor("Seen.");
  expect(terminal.text()).not.toContain("needle");
  terminal.type(keys.ctrl("f") + keys.paste("needle-in-hay"));
  await terminal.waitFor(/-needle\n.*-in-hay/);
});

test("with a tab attached already, the TUI leaves the browser's link on the screen when it parks", async () => {
  const { sandbox, terminal } = await openTalk("tui");
  await attach(sandbox, "talk", { kind: "web" });
  terminal.enter("/restart web");
  await terminal.waitFor(/^http:\/\/127\.0\.0\.1:\d+\/chat\/talk#code=[\w%-]{20,}$.*Parked/ms);
  expect(terminal.isAltScreen()).toBe(false);
});
