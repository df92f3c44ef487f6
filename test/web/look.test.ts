import { join } from "node:path";
import axe from "axe-core";
import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { attach, nextApproval } from "../support/view.ts";
import { shellCall, untilFile } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

/** With a folder named here, each screen is also saved there as a picture. */
const pictures = process.env.SEGUE_TEST_SCREENSHOTS;

const CART = `export function total(items, discount = 0) {
  const sum = items.reduce((all, item) => all + item.price, 0);
  return Math.round(sum * (1 - discount));
}
`;
const CART_TEST = `import assert from "node:assert";
import { total } from "./cart.mjs";
assert.equal(total([{ price: 250, quantity: 2 }]), 500);
console.log("ok 1 - total counts quantities");
`;
const PATCH = `<<<<<<< ORIGINAL
  const sum = items.reduce((all, item) => all + item.price, 0);
=======
  const cost = ({ price, quantity = 1 }) => price * quantity;
  const sum = items.reduce((all, item) => all + cost(item), 0);
>>>>>>> UPDATED`;
const SUMMARY = `The test passes now. \`total\` added each **price** once and ignored the quantity.

\`\`\`js
total([{ price: 250, quantity: 2 }]); // 500, where it gave 250
\`\`\`
`;

/** Looks at the page at both widths and in both themes: no serious finding of axe, and no sideways scrolling. */
async function inspect(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const sizes = [
    { width: 390, height: 800 },
    { width: 1440, height: 900 },
  ];
  for (const [at, size] of sizes.entries()) {
    await page.setViewportSize(size);
    for (const [theme, colorScheme] of ["light", "dark"].entries()) {
      await page.emulateMedia({ colorScheme });
      if (pictures) await page.screenshot({ path: join(pictures, `${name}-${size.width}-${colorScheme}.png`) });
      if (at !== theme) continue;
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const found = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      expect(found, `${name} at ${size.width}, ${colorScheme}`).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(size.width);
    }
  }
}

browserTest(
  "each screen of a task fits a phone and a desk, in light and dark, with no serious finding of axe",
  async ({ page }) => {
    const web = await openWeb(page);
    const { model, sandbox } = web;
    await page.goto(web.server.url);
    await page.getByLabel("Token").waitFor();
    await inspect(page, "token");

    const others = { notes: "Release notes for 2.4", paging: "Paginate the orders API", login: "Flaky login test" };
    for (const [id, title] of Object.entries(others)) {
      sandbox.write(`${id === "notes" ? "docs" : "api"}/README`, "");
      const workspace = join(sandbox.workspace, id === "notes" ? "docs" : "api");
      web.write(id, exchange(title, "Done."), `name = "${title}"\nworkspace = "${workspace}"`);
    }
    model.reply(shellCall("npm run migrate"));
    const paging = await attach(sandbox, "paging");
    await paging.submit("Add the index too");
    await nextApproval(paging);
    await (await attach(sandbox, "login")).submit(`!${untilFile("never")}`);
    await web.visit("/");
    await page.getByText("Needs approval").waitFor();
    await inspect(page, "home");

    sandbox.write("shop/cart.mjs", CART);
    sandbox.write("shop/check.mjs", CART_TEST);
    model.reply(
      {
        reasoning: "The failure should show where to look.",
        text: "I'll run it first.",
        ...shellCall("node check.mjs"),
      },
      { calls: [{ name: "read", input: { path: "cart.mjs" } }] },
      { calls: [{ name: "patch", input: { path: "cart.mjs", patch: PATCH } }] },
      shellCall("node check.mjs"),
      SUMMARY,
      { text: "Committing the fix.", ...shellCall('git commit -am "Count quantities in the cart total"') },
    );
    await web.open("cart", [], `name = "Fix the cart total"\nworkspace = "${sandbox.workspace}/shop"`);
    await attach(sandbox, "cart", { kind: "tui" });
    await web.send("The cart check fails. Find out why, and fix it.");
    await page.getByRole("button", { name: "Always allow" }).click();
    await web.shows("Allow patch?");
    await inspect(page, "patch");
    await web.button("Approve").click();
    await web.shows("The test passes now");
    await page.locator(".hljs-number").first().waitFor();
    await page.getByRole("button", { name: "patch cart.mjs" }).click();
    await web.send("Good. Commit it.");
    await web.shows("Run this command?");
    await web.send("Then look at the rounding of discounts.");
    await web.shows("Queued");
    await page.mouse.move(0, 0);
    await inspect(page, "chat");

    await web.button("Changed files").click();
    await page.getByRole("region", { name: "Changed files" }).getByText("cost(item)").waitFor();
    await inspect(page, "changes");
    await page.getByRole("button", { name: "Context window" }).click();
    await web.shows("Compacts at");
    await inspect(page, "context");
    await page.keyboard.press("Escape");

    await web.button("Stop").click();
    await web.shows("The turn was stopped.");
    await inspect(page, "stopped");
    await web.send("/help");
    await web.shows("moves this conversation");
    await web.composer.pressSequentially("/re");
    await page.getByRole("listbox").waitFor();
    await inspect(page, "commands");
    await web.send("/models");
    await page.getByRole("region", { name: "Question" }).waitFor();
    await inspect(page, "picker");
    expect(web.errors).toEqual([]);
  },
  { deviceScaleFactor: pictures ? 1.5 : 1, reducedMotion: "reduce" },
);
