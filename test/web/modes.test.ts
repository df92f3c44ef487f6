import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { fetchThroughProxy, needsSandbox, serve } from "../sandbox/support.ts";
import { browserTest } from "../support/browser.ts";
import { attach } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { openWeb } from "./page.ts";

needsSandbox();

const PHONE = { viewport: { width: 390, height: 760 } };

browserTest(
  "the mode's control opens one list at a double click, marks the mode, and shows all four on a phone",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("c");
    await web.button("Approvals: ask").dblclick();
    const list = page.getByRole("region", { name: "Question" });
    expect(await list.locator("[aria-current]").innerText()).toContain("Ask first");
    expect(await list.locator(".answers").evaluate((box) => box.scrollHeight - box.clientHeight)).toBe(0);
    await list.getByRole("button", { name: /^Sandbox/ }).click();
    await web.button("Approvals: sandbox").waitFor();
    expect(await list.count()).toBe(0);
  },
  PHONE,
);

browserTest("the first approval offers the sandbox, whose call then asks about a new host", async ({ page }) => {
  const web = await openWeb(page);
  const site = await serve();
  web.model.reply(shellCall(fetchThroughProxy(`${site.url}/page`)), "Fetched.");
  await web.open("c");
  await web.send("go");
  await web.button("Use the sandbox from now on").dblclick();
  await web.shows(`Let the sandbox reach ${site.host}?`);
  await page.reload();
  await web.button("Approvals: sandbox").waitFor();
  expect(site.seen).toEqual([]);
  await web.button("Approve").click();
  await web.shows("Fetched.");
  expect([site.seen, web.errors]).toEqual([["/page"], []]);
});

browserTest("a conversation begins in plan mode, and its plan is sent back, edited and accepted", async ({ page }) => {
  const web = await openWeb(page);
  web.model.reply("Plan A.", "Plan B.", shellCall("touch done"), "Carried out.");
  await web.visit("/");
  await page.getByLabel("Approval mode").selectOption("plan");
  await web.send("think");
  await web.button("Send back").click();
  await page.getByRole("textbox", { name: "What should change in the plan?" }).fill("shorter");
  await web.button("OK").click();
  await web.shows("Plan B.");
  await web.button("Edit").click();
  await page.getByRole("textbox", { name: "Edit the plan" }).fill("Plan C.");
  await web.button("Save").click();
  await web.shows("Edited the plan");
  await web.button("Yes, in the sandbox").dblclick();
  await web.shows("Carried out.");
  await web.button("Approvals: sandbox").waitFor();
  expect(web.model.requests[0].texts.join()).toContain("plan mode");
  expect(web.model.requests[2].texts).toContain("Plan C.");
  expect(promptsIn(web.sandbox.log(page.url().split("/").at(-1)))).toHaveLength(3);
  expect(existsSync(join(web.sandbox.workspace, "done"))).toBe(true);
});

browserTest("an edit of a plan that was answered meanwhile is refused, and keeps its text", async ({ page }) => {
  const web = await openWeb(page);
  web.model.reply("Plan A.", "Plan B.");
  await web.open("c");
  const other = await attach(web.sandbox, "c");
  await other.submit("/approvals plan");
  await web.send("think");
  await web.button("Edit").click();
  const editor = page.getByRole("textbox", { name: "Edit the plan" });
  await editor.fill("Mine.");
  await other.submit("another way");
  await web.shows("Plan B.");
  await web.idle();
  await web.button("Save").click();
  await page.getByRole("alert").waitFor();
  expect(await editor.inputValue()).toBe("Mine.");
  expect(web.sandbox.log("c").map(({ content }) => content)).toContain("Plan A.");
});
