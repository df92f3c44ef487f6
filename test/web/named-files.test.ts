import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { openWeb } from "./page.ts";

browserTest("the home page and the composer show what a prompt will attach, and leave a file out", async ({ page }) => {
  const web = await openWeb(page);
  const named = page.getByRole("list", { name: "Files that the message names" });
  web.sandbox.write("big.log", "x".repeat(97_000));
  web.sandbox.write("docs/my notes.md", "milk");
  await web.visit("/");
  await web.composer.pressSequentially("see big.log @gone.txt @mynot");
  await page.getByRole("option", { name: "docs/my notes.md" }).click();
  await expect
    .poll(() => named.innerText())
    .toMatch(/big.log\s+97 KB\s+gone.txt\s+not attached.*\s+docs\/my notes.md\s+4 B/);
  await web.button("Leave out big.log").click();
  await web.button("Start").click();
  await web.shows("Echo: see big.log");
  expect(web.model.requests[0].texts.at(-1)).toMatch(/^see big.log[^`]*````docs\/my notes.md\nmilk\n````$/);

  await web.idle();
  await web.composer.fill("and big.log now");
  await web.button("Leave out big.log").click();
  await web.button("Attach big.log").waitFor();
  await page.reload();
  await web.button("Attach big.log").waitFor();
  await web.composer.press("Enter");
  await web.shows("Echo: and big.log now");
  expect(web.model.requests[1].texts.at(-1)).toBe("and big.log now");
});
