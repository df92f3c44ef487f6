import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { delegates, play } from "../subagents/support.ts";
import { browserTest } from "../support/browser.ts";
import { keys } from "../support/pty.ts";
import { promptsIn } from "../support/world.ts";
import { modesOf, openTalk } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { ASK_PASSWORD, atOnce, filesHolding, needsTmux, tmuxCall } from "./support.ts";

needsTmux();

const PASSWORD = "hunter2-é";

function expectKeptNowhere({ model, sandbox }) {
  expect(readFileSync(join(sandbox.workspace, "length"), "utf8")).toBe("9\n");
  expect(filesHolding("hunter2", sandbox.root, sandbox.places.runtime)).toEqual([]);
  expect(JSON.stringify(model.requests)).not.toContain("hunter2");
}

test("the CLI and the TUI lend their terminal to one session, get it back, and keep no password", async () => {
  const { model, sandbox, terminal } = await openTalk("cli", { args: ["-y"] });
  model.reply(tmuxCall(atOnce(`new-session ${ASK_PASSWORD}`)), "Your turn.");
  terminal.enter("log in");
  await terminal.waitFor("Your turn.");
  const modes = modesOf(terminal);
  terminal.enter("/terminal 1");
  await terminal.waitFor(/^Password:.*Ctrl\+\] goes back · gptme_1/ms);
  terminal.type(keys.ctrl("]"));
  await terminal.waitFor("Your turn.");
  // The host is slower than keys wait for any other command.
  const host = sandbox.hostPid("talk");
  process.kill(host, "SIGSTOP");
  terminal.type(`/terminal 1\r${PASSWORD}\r`);
  await terminal.waitFor(/not answer/).finally(() => process.kill(host, "SIGCONT"));
  await terminal.waitFor(/^taken$/m);
  terminal.type(keys.ctrl("]"));
  await terminal.waitFor("Your turn.");
  expect(modesOf(terminal)).toEqual(modes);

  terminal.type(keys.f2);
  await expect.poll(terminal.isAltScreen).toBe(true);
  // Keys that are typed ahead are the session's too.
  terminal.type("/terminal\rwhile sleep 0.05; do stty size; done | uniq\r");
  await terminal.waitFor(/^taken$.*^23 80$/ms);
  terminal.resize(60, 20);
  await terminal.waitFor(/^19 60$/m);
  terminal.type(keys.ctrl("c"));
  await terminal.waitFor(/^\^C\s+work \$/m);
  terminal.type(`${keys.paste("echo pased")}${keys.left}${keys.left}t\r`);
  await terminal.waitFor(/^pasted$/m);
  terminal.type(keys.ctrl("]"));

  model.reply(tmuxCall("inspect-pane 1"), "Logged in.");
  terminal.enter("done");
  await terminal.waitFor("Logged in.");
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/^taken$/m);
  expect(promptsIn(sandbox.log("talk"))).toEqual(["log in", "done"]);
  expectKeptNowhere({ model, sandbox });
  const [history] = filesHolding("/terminal 1", sandbox.root);
  expect(readFileSync(history, "utf8")).not.toContain("stty size");
});

browserTest(
  "a phone's browser loads the terminal on demand, types in it, and comes back to it after a reload",
  async ({ page }) => {
    const scripts = [];
    page.on("request", (request) => scripts.push(request.url()));
    const web = await openWeb(page);
    await web.open("c");
    const panel = page.getByRole("region", { name: "Terminal user_1" });
    const shows = (sought) => expect.poll(() => panel.locator(".xterm-rows").innerText()).toMatch(sought);
    const enter = (line) => page.keyboard.insertText(line).then(() => page.keyboard.press("Enter"));
    expect(scripts.join()).not.toContain("emulator");
    await web.send("/terminal");
    await shows(/[$#]\s/);
    expect(scripts.join()).toContain("emulator");

    await enter(ASK_PASSWORD);
    await shows(/^Password:/m);
    await web.button("Go back").tap();
    await web.send("/terminal 9");
    await web.shows("There is no terminal 9.");
    // The password is typed before the host has answered.
    const host = web.sandbox.hostPid("c");
    process.kill(host, "SIGSTOP");
    await web
      .send("/terminal")
      .then(() => enter(PASSWORD))
      .finally(() => process.kill(host, "SIGCONT"));
    await shows(/^taken/m);
    await enter(String.raw`while sleep 0.05; do printf '\e[38;2;255;0;0m%s wide\e[0m\n' $(tput cols); done | uniq`);
    await shows(/^4\d\swide/m);
    const coloured = panel.locator("span", { hasText: /^4\d\swide/ });
    expect(await coloured.evaluate((span) => getComputedStyle(span).color)).toBe("rgb(255, 0, 0)");
    await web.button("Ctrl").tap();
    await page.keyboard.press("c");
    await shows(/^\^C/m);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    expect(await page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]))).not.toContain(
      "hunter2",
    );
    expectKeptNowhere(web);
    await web.button("Go back").tap();
    await web.composer.waitFor();

    await page.reload();
    await web.send("/terminal");
    await shows(/^taken/m);
    await page.keyboard.press("Control+]");
    await page.keyboard.type("back");
    expect(await web.composer.inputValue()).toBe("back");
    expect(web.errors).toEqual([]);
  },
  { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true },
);

browserTest("in a subagent's terminal, the key that leads to the parent is the program's", async ({ page }) => {
  const web = await openWeb(page);
  play(web.model, { go: [delegates("one"), "All done."], one: ["Did it."] });
  await web.open("c");
  await web.send("go");
  await web.shows("All done.");
  await web.visit("/chat/c-one");
  await web.shows("Subagent of c");
  await web.send("/terminal");
  await page.keyboard.type('echo rea""dy; cat -v\n');
  await web.shows("ready");
  await page.keyboard.press("Alt+ArrowUp");
  await web.shows("^[[1;3A");
});
