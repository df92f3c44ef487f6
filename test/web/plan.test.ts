import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { attach } from "../support/view.ts";
import { promptsIn } from "../support/world.ts";
import { openWeb } from "./page.ts";

browserTest(
  "what is written to send a plan back outlasts a reload, and an answer from another view",
  async ({ page }) => {
    const web = await openWeb(page);
    const field = page.getByRole("textbox", { name: "What should change in the plan?" });
    web.model.reply("Plan A.", "Plan B.", "Plan C.");
    await web.open("c");
    const other = await attach(web.sandbox, "c");
    await other.submit("/approvals plan");
    await web.send("think");
    await web.button("Send back").click();
    await page.keyboard.type("short");
    await page.reload();
    await expect.poll(() => field.inputValue()).toBe("short");
    await page.keyboard.type("er\n");
    await web.shows("Plan B.");

    await web.button("Send back").click();
    await field.fill("longer");
    await expect.poll(() => other.state.turn).toBeNull();
    await other.submit("/plan back simpler");
    await web.shows("Plan C.");
    await web.shows("That plan no longer waits");
    await web.button("OK").click();
    await expect.poll(() => web.composer.inputValue()).toBe("longer");
    expect(promptsIn(web.sandbox.log("c"))).toEqual(["think", "Change the plan: shorter", "Change the plan: simpler"]);
  },
);
