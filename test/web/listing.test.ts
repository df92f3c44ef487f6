import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { webRoutes } from "../../src/protocol/web.ts";
import { browserTest } from "../support/browser.ts";
import { startServer } from "../support/server.ts";
import { attach } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

const listOf = (page) => expect.poll(() => page.getByRole("navigation").innerText());
/** As `listOf`, while the page's clock runs ahead. */
const laterText = (page, role) =>
  expect.poll(() => page.clock.fastForward(20_000).then(() => page.getByRole(role).innerText()));

browserTest("the list follows other programs' writes, also after the server was away", async ({ page }) => {
  const web = await openWeb(page);
  await web.visit("/");
  await listOf(page).toContain("No conversations yet.");
  web.write("made", exchange("hello", "First words."));
  await listOf(page).toContain("First words.");
  appendFileSync(join(web.sandbox.folder("made"), "conversation.jsonl"), '{"role":"user","content":"Later words."}\n');
  await listOf(page).toContain("Later words.");

  await web.server.stop("SIGKILL");
  await listOf(page).toContain("No server answers");
  await startServer(web.sandbox);
  await listOf(page).not.toContain("No server answers");
  rmSync(web.sandbox.folder("made"), { recursive: true });
  await listOf(page).toContain("No conversations yet.");
});

browserTest("a frozen host does not hold up the list", async ({ page }) => {
  const web = await openWeb(page);
  web.write("frozen", exchange("hello", "Hi."));
  await attach(web.sandbox, "frozen");
  process.kill(web.sandbox.hostPid("frozen"), "SIGSTOP");
  await web.visit("/");
  await listOf(page).toContain("frozen");
  web.model.reply(shellCall("touch x"));
  await (await attach(web.sandbox, "busy")).submit("go");
  await listOf(page).toContain("Needs approval");
});

browserTest("ages advance with no word from the server", async ({ page }) => {
  const web = await openWeb(page);
  await page.clock.install();
  web.write("old", exchange("hello", "Hi."));
  await web.visit("/");
  await listOf(page).toContain("Hi.");
  await page.route(`**${webRoutes.conversations}?*`, () => {});
  await page.clock.fastForward("02:30:00");
  await listOf(page).toContain("2h");
});

browserTest("a frozen server shows in the list and the form, and both work once it thaws", async ({ page }) => {
  const web = await openWeb(page);
  await page.clock.install();
  await web.visit("/");
  await listOf(page).toContain("No conversations yet.");
  process.kill(web.server.pid, "SIGSTOP");
  await web.send("hello");
  await laterText(page, "main").toContain("No server answers");
  await laterText(page, "navigation").toContain("No server answers");
  process.kill(web.server.pid, "SIGCONT");
  await listOf(page).not.toContain("No server answers");
  await web.send("hello");
  await web.shows("Echo: hello");
});

browserTest("a sign-in whose answer is lost is tried again, with the same link", async ({ page }) => {
  const web = await openWeb(page);
  await page.clock.install();
  let used = false;
  const swallow = async (route) => {
    used = (await route.fetch()).ok();
  };
  await page.route(`**${webRoutes.session}`, swallow, { times: 1 });
  await page.goto(web.server.link);
  await expect.poll(() => used).toBe(true);
  await page.clock.fastForward(11_000);
  await web.shows("New conversation");
});
