import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { browserTest } from "../support/browser.ts";
import { dist, freePort } from "../support/sandbox.ts";
import { shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

function requestsOf(page) {
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("websocket", (socket) => urls.push(socket.url()));
  return urls;
}

browserTest("a link's code signs in once, leaves the address, and sets no cookie", async ({ page, context }) => {
  const web = await openWeb(page);
  await page.goto(web.server.link);
  await web.composer.waitFor();
  expect(page.url()).toBe(`${web.server.url}/`);
  expect(await context.cookies()).toEqual([]);
  await page.reload();
  await web.composer.waitFor();

  await page.evaluate(() => localStorage.clear());
  await page.goto("about:blank");
  await page.goto(web.server.link);
  await web.shows("That link has been used");
  await page.getByLabel("Token").fill("wrong");
  await web.button("Connect").click();
  await web.shows("did not accept that token");
  await page.getByLabel("Token").fill(` ${web.server.token} `);
  await web.button("Connect").click();
  await web.composer.waitFor();
});

browserTest("gptme's link works, its baseUrl is ignored, and a bad one signs no one out", async ({ page }) => {
  const web = await openWeb(page, { GPTME_SERVER_TOKEN: "a+b/c=" });
  const urls = requestsOf(page);
  web.write("linked", exchange("hello", "Linked."));
  const elsewhere = `http://127.0.0.1:${await freePort()}`;
  await page.goto(`${web.server.url}/chat/linked#baseUrl=${elsewhere}&userToken=a+b%2Fc%3D`);
  await web.shows("Linked.");
  await Promise.all([
    page.waitForResponse((response) => response.status() === 401),
    page.evaluate(() => location.assign("#userToken=wrong")),
  ]);
  expect(page.url()).toBe(`${web.server.url}/chat/linked`);
  await web.send("still in");
  await web.shows("Echo: still in");
  expect(new Set(urls.map((url) => new URL(url).host))).toEqual(new Set([new URL(web.server.url).host]));
});

browserTest("a token that the server no longer takes brings the form", async ({ page }) => {
  const web = await openWeb(page);
  web.write("stale");
  await page.addInitScript(() => localStorage.setItem("segue.token", "stale"));
  await page.goto(`${web.server.url}/chat/stale`);
  await web.shows("no longer accepts the token");
  expect(await page.evaluate(() => localStorage.getItem("segue.token"))).toBeNull();
});

browserTest(
  "a model's HTML stays text, its images are not fetched, and its controls show in an approval",
  async ({ page }) => {
    const web = await openWeb(page);
    const urls = requestsOf(page);
    const elsewhere = `http://127.0.0.1:${await freePort()}`;
    const html = `<img src="${elsewhere}/a.png" onerror="window.ran=1">`;
    const text = `${html}\n\nInline <script>window.ran=1</script>\n\n![secret](${elsewhere}/b.png) [click](javascript:alert(1)) [here](/api)`;
    web.model.reply({ text, ...shellCall("echo safe\x1b[2K\rrm x \u202e") });
    await web.open("html", exchange("<b>mine</b>", `${">".repeat(5000)} deep`));
    await web.shows(">>> deep");
    await web.send("go");
    await web.shows("echo safe\\x1b[2K\\x0drm x \\u202e");
    for (const shown of [html, "<script>window.ran=1</script>", "[image: secret]"]) await web.shows(shown);
    const links = await web.transcript.getByRole("link").evaluateAll((all) => all.map(({ href }) => href));
    expect(links).toEqual([`${elsewhere}/b.png`]);
    expect(await web.transcript.locator("img, script, b").count()).toBe(0);
    expect(urls.filter((url) => url.startsWith(elsewhere))).toEqual([]);
    expect(web.errors).toEqual([]);
  },
);

browserTest("the history shows with at most 200 KB of gzipped script", async ({ page }) => {
  const web = await openWeb(page);
  const urls = requestsOf(page);
  await web.open("small", exchange("hello", "Some **Markdown**."));
  await web.shows("Some Markdown.");
  const scripts = urls.filter((url) => url.endsWith(".js")).map((url) => join(dist, "web", new URL(url).pathname));
  const bytes = scripts.reduce((sum, file) => sum + gzipSync(readFileSync(file)).length, 0);
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThanOrEqual(200_000);
});
