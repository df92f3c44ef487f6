import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { keys } from "../support/pty.ts";
import { KINDS, openTalk, timesIn } from "../terminal/open.ts";
import { openWeb, PNG } from "../web/page.ts";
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

  const held = gate();
  model.reply({ text: ["Think", held, "ing."] }, "Also well.");
  terminal.enter("go on");
  await held.reached;
  terminal.enter("/audit logout");
  await terminal.waitFor("queued: /audit logout");
  expect(timesIn(terminal.text(), "/audit logout")).toBe(1);
  held.open();
  await terminal.waitFor("Also well.");
  expect(timesIn(terminal.text(), "/audit logout")).toBe(1);
  terminal.enter("/audits");
  await terminal.waitFor(/> \/audits\s+. Unknown command/);
});

browserTest("the browser completes a project's command, and shows its file as attached", async ({ page }) => {
  const web = await openWeb(page);
  addCommand(web);
  await web.open("c");
  await web.composer.pressSequentially("/aud");
  await page.getByRole("option", { name: "/audit" }).click();
  web.sandbox.write("notes.txt", "");
  await web.composer.pressSequentially("login @notes.txt ");
  await page.getByRole("button", { name: "notes.txt" }).waitFor();
  await web.composer.press("Enter");
  await web.shows("Attached: .claude/commands/audit.md");
  await web.shows("Audit login closely.");
});

browserTest("the home page completes a project's command, which takes an image along", async ({ page }) => {
  const web = await openWeb(page);
  addCommand(web);
  await web.visit("/");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from(PNG, "base64") });
  await web.composer.pressSequentially("/aud");
  await page.getByRole("option", { name: "/audit" }).click();
  await web.composer.pressSequentially("login");
  await web.composer.press("Enter");
  await web.shows("Audit login closely.");
  const prompt = web.sandbox.log(page.url().split("/").at(-1)).find(({ role }) => role === "user");
  expect(prompt.files).toEqual([expect.stringMatching(/a\.png$/)]);
});
