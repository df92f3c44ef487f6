import { once } from "node:events";
import { watch } from "node:fs";
import { expect, test } from "vitest";
import { browserTest, recordingBrowser } from "../test/support/browser.ts";
import { startServer } from "../test/support/server.ts";
import { measure, timed } from "./figures.ts";
import { compose, createScene, LAST_REPLY, LONG, NAME, paintTimes, ready, until } from "./scene.ts";

/** A view turns bracketed paste on as it takes the keyboard. */
const TAKES_KEYBOARD = "\x1b[?2004h";

/** From Enter until the other interface shows the history and echoes keys. */
async function timeSwitch(terminal, target) {
  await compose(terminal, `/restart ${target}`);
  return timed(async () => {
    terminal.enter();
    await until(terminal, () => terminal.isAltScreen() === (target === "tui"));
    await ready(terminal);
  });
}

test("first switch, CLI to TUI, at 10,000 messages", async () => {
  const scene = await createScene(LONG);
  await measure(4, async () => {
    const terminal = await scene.open("segue");
    const ms = await timeSwitch(terminal, "tui");
    await scene.close(terminal);
    return ms;
  });
});

for (const target of ["tui", "cli"]) {
  test(`later switches, to the ${target.toUpperCase()}`, async () => {
    const scene = await createScene(LONG);
    const terminal = await scene.open("segue");
    await measure(1, async () => {
      const ms = { tui: await timeSwitch(terminal, "tui"), cli: await timeSwitch(terminal, "cli") };
      return ms[target];
    });
  });
}

test("bare `/restart`", async () => {
  const scene = await createScene();
  const terminal = await scene.open("segue");
  await measure(10, async () => {
    const host = scene.sandbox.hostPid(NAME);
    await compose(terminal, "/restart");
    const from = terminal.raw().length;
    const ms = await timed(async () => {
      terminal.enter();
      await until(terminal, () => terminal.raw().includes(TAKES_KEYBOARD, from));
      await ready(terminal);
    });
    expect(scene.sandbox.hostPid(NAME)).not.toBe(host);
    return ms;
  });
});

browserTest("`/restart web`, with the server running and a browser open", async ({ page }) => {
  const scene = await createScene();
  const { sandbox } = scene;
  const browser = recordingBrowser(sandbox);
  await startServer(sandbox);
  await measure(12, async () => {
    const terminal = await scene.open("segue");
    await compose(terminal, "/restart web");
    const before = browser.opened().length;
    const watcher = watch(sandbox.root);
    const ms = await timed(async () => {
      terminal.enter();
      while (browser.opened().length === before) await once(watcher, "change");
      await page.goto(browser.opened().at(-1), { waitUntil: "commit" });
      await paintTimes(page, [LAST_REPLY]);
    });
    watcher.close();
    await page.goto("about:blank");
    terminal.hangUp();
    await sandbox.run("segue", ["stop", NAME]);
    return ms;
  });
});
