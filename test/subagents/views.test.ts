import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { shellCall } from "../support/world.ts";
import { openTalk } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { COSTLY, delegates, has, PRICED, pause, play } from "./support.ts";

const [ALT_UP, ALT_DOWN] = ["\x1b[1;3A", "\x1b[1;3B"];

function twoAtWork(model) {
  const [one, two] = [pause("Reading the parser"), pause("Reading the lexer")];
  play(model, {
    go: [delegates({ task: "one", name: "one", model: PRICED }, "two"), "All done."],
    one: [{ ...shellCall("touch made"), ...COSTLY }, one],
    two: [two],
  });
  return { one, two };
}

test("a terminal shows each subagent live, answers for it, walks in by key or click, moves it, stops it, and comes back", async () => {
  const { model, sandbox, terminal } = await openTalk("cli");
  const { one, two } = twoAtWork(model);
  const onScreen = (text) => expect.poll(terminal.screen).toContain(text);
  terminal.enter("go");
  await terminal.waitFor("? Subagent talk-one: Allow shell?");
  await terminal.waitFor("↳ talk-one · waits for you · $0.0150 · shell touch made");
  terminal.type("y");
  await terminal.waitFor("↳ talk-one · working · $0.0150 · shell touch made");
  await Promise.all([one.reached, two.reached]);
  expect(has(sandbox, "made")).toBe(true);

  terminal.type(ALT_DOWN);
  await terminal.waitFor("Open a subagent");
  terminal.type(keys.enter);
  await terminal.waitFor("Reading the parser");
  await onScreen("Alt+↑ back to talk");
  const inline = openTerminal(sandbox, "segue-tui", ["--inline", "--name", "talk-one"]);
  await inline.waitFor(/Reading the parser.*Alt\+↑ back to talk/s);
  inline.hangUp();
  terminal.enter("/restart tui");
  await expect.poll(terminal.isAltScreen).toBe(true);
  await onScreen("Reading the parser");
  terminal.type(ALT_UP);
  await onScreen("↳ talk-two · working");

  const row =
    terminal
      .screen()
      .split("\n")
      .findIndex((line) => line.includes("↳ talk-two")) + 1;
  terminal.type(`\x1b[<0;10;${row}M`);
  await onScreen("Reading the lexer");
  terminal.type(keys.escape);
  await onScreen("[interrupted]");
  terminal.type(ALT_UP);
  await onScreen("↳ talk-two · ended");
  one.open();
  await onScreen("All done.");
  expect(terminal.screen()).toMatch(/✓ subagent one.*\n +↳ talk-one · \$0.0150\n +✗ subagent two +interrupted/);
});

browserTest(
  "a phone shows each subagent live, answers for it, opens it with a tap, and goes back with a key",
  async ({ page }) => {
    const web = await openWeb(page);
    const { one, two } = twoAtWork(web.model);
    const row = web.transcript.getByRole("link", { name: /talk-one/ });
    await web.open("talk");
    await web.send("go");
    await expect.poll(() => page.locator(".approval").innerText()).toContain("Subagent talk-one");
    expect(await row.textContent()).toContain("waits for you · $0.0150 · shell touch made");
    const { x, width } = await row.boundingBox();
    expect(x + width).toBeLessThanOrEqual(390);
    expect(await row.locator(".line-text").evaluate((words) => words.scrollWidth - words.clientWidth)).toBe(0);
    await page.locator(".approval button").first().click();
    await row.click();
    await web.shows("Reading the parser");
    await web.shows("Subagent of talk");
    await page.keyboard.press("Alt+ArrowUp");
    await expect.poll(() => row.textContent()).toContain("working");
    for (const each of [one, two]) each.open();
    await web.shows("All done.");
    expect([await row.textContent(), web.errors]).toEqual(["talk-one $0.0150", []]);
  },
  { viewport: { width: 390, height: 664 } },
);
