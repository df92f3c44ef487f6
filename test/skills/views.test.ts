import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { keys } from "../support/pty.ts";
import { KINDS, openTalk, timesIn } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { lastRequest } from "./support.ts";

const addCommand = ({ sandbox }) => sandbox.write(".claude/commands/audit.md", "Audit $1 closely.");

test.each(KINDS)("the %s completes a project's command, and shows it once with its file", async (kind) => {
  const { model, terminal } = await openTalk(kind, { prepare: addCommand });
  model.reply("All is well.");
  terminal.type(`/aud${keys.tab}`);
  await terminal.waitFor("> /audit");
  terminal.type("login");
  await terminal.waitFor("/audit login");
  terminal.enter();
  await terminal.waitFor(/> \/audit login\s+\+ audit.md\s+All is well/);
  expect(timesIn(terminal.screen(), "> /audit login")).toBe(1);
  expect(lastRequest(model)).toContain("Audit login closely.");
});

browserTest("the browser completes a project's command, and shows its file as attached", async ({ page }) => {
  const web = await openWeb(page);
  addCommand(web);
  await web.open("c");
  await web.composer.pressSequentially("/aud");
  await page.getByRole("option", { name: "/audit" }).click();
  await web.composer.pressSequentially("login");
  await web.composer.press("Enter");
  await web.shows("Attached: .claude/commands/audit.md");
  await web.shows("Audit login closely.");
});
