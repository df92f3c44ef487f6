import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { exchange, openWeb } from "./page.ts";

browserTest(
  "a prompt's files are folded under their names, and /context gives each instruction file one line",
  async ({ page }) => {
    const web = await openWeb(page);
    web.sandbox.write("AGENTS.md", "Be kind.");
    web.sandbox.write("a.md", "````inner\nmilk\n````");
    web.sandbox.write("b.md", "eggs");
    web.model.reply("Read.");
    await web.open("c");
    await web.send("see a.md b.md");
    await web.shows("Read.");
    await web.hides("milk");
    await web.button("Attached: a.md, b.md").click();
    await web.shows("milk");
    await web.send("/context");
    const name = web.transcript.getByRole("listitem").filter({ hasText: /^AGENTS.md$/ });
    expect((await name.boundingBox()).height).toBeLessThan(30);
  },
);

browserTest("the list's own correction of the position does not stop the following of the end", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c", Array.from({ length: 20 }, (_, at) => exchange(`question ${at}`, `answer ${at}`)).flat());
  await web.shows("answer 19");
  // As when rows above turn out shorter than guessed, while a row is added below.
  await web.transcript.evaluate((scroller) => {
    scroller.firstElementChild.style.paddingBottom = "200px";
    scroller.scrollBy(0, -40);
  });
  await expect
    .poll(() => web.transcript.evaluate((box) => box.scrollHeight - box.clientHeight - box.scrollTop))
    .toBeLessThan(2);
});

browserTest("the parts of a growing reply that the browser passes over keep their size", async ({ page }) => {
  const web = await openWeb(page);
  const held = gate();
  const code = `\`\`\`js\n${"wide ".repeat(150)}\n${"const fields = line.split(',');\n".repeat(600)}\`\`\`\n\n`;
  web.model.reply({ text: [`${"A paragraph.\n\n".repeat(100)}${code}${"Another.\n\n".repeat(100)}Last`, held, "."] });
  await web.open("c", [], 'name = "Titled"');
  await web.send("go");
  const reply = page.locator(".markdown").last();
  const isPassedOver = (element) => !element.checkVisibility({ contentVisibilityAuto: true });
  await expect.poll(() => reply.locator("p").first().evaluate(isPassedOver)).toBe(true);
  const height = await reply.evaluate(({ offsetHeight }) => offsetHeight);
  const pre = reply.locator("pre");
  await pre.locator(".piece").last().scrollIntoViewIfNeeded();
  const width = await pre.evaluate(({ scrollWidth }) => scrollWidth);

  held.open();
  await web.idle();
  expect(await reply.locator("p").first().evaluate(isPassedOver)).toBe(false);
  expect(await reply.evaluate(({ offsetHeight }) => offsetHeight)).toBe(height);
  expect(await pre.evaluate(({ scrollWidth }) => scrollWidth)).toBe(width);
  expect(width).toBeGreaterThan(3000);
});
