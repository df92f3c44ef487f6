import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { webRoutes } from "../../src/protocol/web.ts";
import { browserTest } from "../support/browser.ts";
import { exchange, openWeb } from "./page.ts";

browserTest(
  "the home page keeps its text, completes @, attaches, and waits for the trust question",
  async ({ page }) => {
    const web = await openWeb(page);
    web.sandbox.write("shop/gptme.toml", '[prompt]\ncontext_cmd = "echo FROM-$((6*7))"\n');
    web.sandbox.write("shop/cart.js", "the cart's code");
    web.write("other", exchange("one", "First."));
    await web.visit("/");
    await page.getByLabel("Workspace").fill("nowhere");
    await web.send("see ");
    await page.getByRole("alert").waitFor();
    await page.getByLabel("Workspace").fill("shop");
    expect(await page.getByRole("alert").count()).toBe(0);

    await page.reload();
    await web.composer.press("End");
    await web.composer.pressSequentially("@car");
    await page.getByRole("option", { name: "cart.js" }).waitFor();
    await web.composer.press("Enter");
    const note = { name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("a note") };
    await page.locator("input[type=file]").setInputFiles(note);
    await page.getByTitle("other", { exact: true }).click();
    await web.shows("First.");
    await page.goBack();
    await web.shows("note.txt");
    expect(await web.composer.inputValue()).toBe("see @cart.js ");

    await web.button("Start").click();
    await web.button("Yes, until they change").click();
    await web.shows("Echo: see");
    const sent = web.model.requests[0].texts.join();
    expect(["FROM-42", "the cart's code"].filter((text) => !sent.includes(text))).toEqual([]);
    const { files } = web.sandbox.log(page.url().split("/").at(-1)).find(({ role }) => role === "user");
    expect(files.map((file) => readFileSync(file, "utf8"))).toEqual(["a note"]);
    await page.goBack();
    await web.shows("New conversation");
    expect([await web.composer.inputValue(), web.errors]).toEqual(["", []]);
  },
);

browserTest("the sign-in form says where the token is, and takes nothing but a yes for one", async ({ page }) => {
  const web = await openWeb(page);
  const enter = async (token) => {
    await page.getByLabel("Token").fill(token);
    await web.button("Connect").click();
  };
  await page.goto(web.server.url);
  await web.shows("segue-server token");
  await enter("x".repeat(16_300));
  await web.shows("too large for the server");
  await page.route(`**${webRoutes.session}`, (route) => route.fulfill({ status: 404, body: "A proxy" }), { times: 1 });
  await enter("any");
  await web.shows("status 404");
  expect(await page.evaluate(() => localStorage.getItem("segue.token"))).toBeNull();
  await page.getByLabel("Token").fill("another");
  await web.hides("status 404");
  await enter(web.server.token);
  await web.shows("New conversation");
});
