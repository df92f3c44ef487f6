import { expect, test } from "vitest";
import { todoLines } from "../../src/views/terminal/draw/todos.ts";
import { plainText } from "../../src/views/terminal/text/line.ts";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { shellCall } from "../support/world.ts";
import { openTalk } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { PLAN, todoCall } from "./support.ts";

test("the CLI and the TUI show the list during a turn, and its progress after it and after a restart", async () => {
  const { model, terminal } = await openTalk("cli");
  const held = gate();
  const list = /Todo 1\/3 done\n +✓ Read the parser\n +● Fix the bug\n +○ Run the tests/;
  const line = "Todo 1/3 done · /todo  ● Fix the bug";
  model.reply(PLAN, { text: ["Looking.", held] });
  terminal.enter("go");
  await terminal.waitFor(list);
  terminal.enter("/restart tui");
  await expect.poll(terminal.isAltScreen).toBe(true);
  await terminal.waitFor(list);
  held.open();
  await terminal.waitFor(line);
  const drawn = terminal.raw().length;
  terminal.enter("/restart");
  // The new process enters the full screen again.
  await expect.poll(() => terminal.raw().slice(drawn)).toMatch(/\[\?1049h.*Fix the bug/s);
  await terminal.waitFor(line);
});

test("a terminal shows the part of a long list around the current todo, as text and within its width", () => {
  const todos = Array.from({ length: 20 }, (_, at) => ({
    id: at + 1,
    text: at === 10 ? `\x1b[2J${"long ".repeat(20)}` : `step ${at + 1}`,
    state: at < 10 ? "completed" : "pending",
  }));
  const drawn = (height) => todoLines({ todos, turn: {} }, 30, height).map(plainText);
  expect(drawn(40)).toEqual([
    "Todo 10/20 done · /todo",
    "  ✓ step 10",
    "  ○ \\x1b[2Jlong long long lon…",
    "  ○ step 12",
    "  ○ step 13",
    "  ○ step 14",
  ]);
  expect(drawn(12)).toEqual(["Todo 10/20 done · /todo  ○ \\x…"]);
});

browserTest(
  "a phone shows the progress, opens the list, and keeps an approval's buttons in sight beneath a long one",
  async ({ page }) => {
    const web = await openWeb(page);
    const list = page.getByRole("region", { name: "Todo list" });
    await web.open("c");
    web.model.reply(PLAN, "Planned.");
    await web.send("go");
    await web.shows("Planned.");
    await page.reload();
    await expect.poll(() => list.innerText()).toMatch(/Todo\s+Fix the bug\s+1\/3 done/);
    await list.getByRole("button").click();
    expect(await list.getByRole("listitem").allTextContents()).toEqual([
      "Done: Read the parser",
      "In progress: Fix the bug",
      "To do: Run the tests",
    ]);

    web.model.reply(todoCall(...Array(40).fill(`add <b>${"x".repeat(200)}`)), shellCall("touch a"));
    await web.send("more");
    const allow = page.locator(".approval button").last();
    await allow.waitFor();
    expect(await list.getByRole("listitem").last().textContent()).toContain("<b>xxx");
    for (const part of [list, allow, web.composer]) {
      const { x, y, width, height } = await part.boundingBox();
      expect([x + width <= 390, y >= 0, y + height <= 664]).toEqual([true, true, true]);
    }
    expect(await list.locator("ol").evaluate((ol) => ol.scrollWidth - ol.clientWidth)).toBe(0);
    expect(web.errors).toEqual([]);
  },
  { viewport: { width: 390, height: 664 } },
);
