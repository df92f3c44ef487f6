import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { chromium } from "playwright-core";
import { expect, test } from "vitest";
import { browsers, browserTest } from "../support/browser.ts";
import { skipFor } from "../support/needs.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { shellCall } from "../support/world.ts";
import { openWeb } from "../web/page.ts";
import { setNotifyUrl, startInbox } from "./support.ts";

browserTest(
  "an approval in a tab that is put away calls the phone, and its link leads to the answer",
  async ({ page, context }) => {
    const [web, inbox] = [await openWeb(page), await startInbox()];
    setNotifyUrl(web.sandbox, inbox.url);
    web.model.reply(shellCall("touch private-name"));
    await web.open("chat");
    await web.send("go");
    await web.shows("touch private-name");
    await page.evaluate(() => {
      Object.defineProperty(document, "hidden", { value: true });
      document.dispatchEvent(new Event("visibilitychange"));
    });
    await expect.poll(inbox.bodies).toEqual(["An approval waits for you."]);
    const [post] = inbox.posts;
    expect(post.headers.click).toBe(`${web.server.url}/chat/chat`);
    for (const secret of ["private-name", web.server.token]) expect(JSON.stringify(post)).not.toContain(secret);

    const tapped = await context.newPage();
    await tapped.goto(post.headers.click);
    await tapped.getByRole("button", { name: "Approve" }).click();
    await expect.poll(() => existsSync(join(web.sandbox.workspace, "private-name"))).toBe(true);
    expect(web.errors).toEqual([]);
  },
  { viewport: { width: 390, height: 800 } },
);

// The headless shell finds no fault with any page, and an incognito context finds one with all.
const wholeBrowser = browsers.find((file) => !/headless/.test(basename(file)));

test("Chromium can install the UI, and the app's first page is signed in after the browser has closed", async () => {
  if (!wholeBrowser) skipFor("No whole Chrome or Chromium was found on PATH or in CHROME_PATH.");
  const sandbox = await createSandbox();
  const server = await startServer(sandbox);
  const inBrowser = async (use) => {
    const options = { executablePath: wholeBrowser, args: ["--disable-gpu"], env: sandbox.env };
    const context = await chromium.launchPersistentContext(join(sandbox.root, "profile"), options);
    return use(context.pages()[0], context).finally(() => context.close());
  };
  const signedIn = (page) => page.getByRole("textbox", { name: "Message" }).waitFor();

  const manifest = await inBrowser(async (page, context) => {
    const devtools = await context.newCDPSession(page);
    const faults = async () => (await devtools.send("Page.getInstallabilityErrors")).installabilityErrors;
    await page.goto(`${server.url}/api/v2/version`);
    expect(await faults()).not.toEqual([]);
    await page.goto(server.link);
    await signedIn(page);
    expect(await faults()).toEqual([]);
    return JSON.parse((await devtools.send("Page.getAppManifest")).data);
  });
  for (const { src, sizes } of manifest.icons) {
    const png = Buffer.from(await (await fetch(server.url + src)).arrayBuffer());
    expect(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`).toBe(sizes);
  }
  await inBrowser(async (page) => {
    await page.goto(server.url + manifest.start_url);
    await signedIn(page);
  });
});
