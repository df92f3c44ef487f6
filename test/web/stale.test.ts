import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { startServer } from "../support/server.ts";
import { attach, converse } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

/** Runs `work` while the server is gone, and resolves once the page is back. */
async function whileAway(web, work) {
  await web.server.stop("SIGKILL");
  await web.shows("Disconnected");
  await work();
  web.server = await startServer(web.sandbox);
  await web.hides("Disconnected");
}

browserTest(
  "Retry clicked while disconnected shows as pending, and then says why the later turns stay",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("c", exchange("one", "First."));
    const terminal = await attach(web.sandbox, "c");
    await whileAway(web, async () => {
      await web.button("Retry").click();
      await web.shows("Retrying…");
      expect(await web.button("Retry").getAttribute("aria-busy")).toBe("true");
      await converse(terminal, "two");
    });
    await page.getByRole("alert").getByText("The conversation has gone on").waitFor();
    expect(promptsIn(web.sandbox.log("c"))).toEqual(["one", "two"]);
  },
);

browserTest(
  "on a phone with the server frozen, the silence and a tapped approval show, and the call runs once afterwards",
  async ({ page }) => {
    const web = await openWeb(page);
    web.model.reply(shellCall("echo ran >> ran"), "Made it.");
    await web.open("c");
    await web.send("go");
    await web.button("Approve").waitFor();
    process.kill(web.server.pid, "SIGSTOP");
    await web.button("Approve").tap();
    await web.shows("Sending your answer…");
    await web.shows("Disconnected: nothing has come");
    await web.shows("Reconnecting…");
    process.kill(web.server.pid, "SIGCONT");
    await web.shows("Made it.");
    expect([readFileSync(join(web.sandbox.workspace, "ran"), "utf8"), await page.getByRole("alert").count()]).toEqual([
      "ran\n",
      0,
    ]);
  },
  { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
);

browserTest("a cut leaves an open /edit and a draft as they were, with what the terminal added", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c", exchange("one", "First."));
  const terminal = await attach(web.sandbox, "c");
  await web.send("/edit");
  const editor = page.getByRole("textbox", { name: "Edit message 1" });
  await editor.fill("uno");
  const composer = page.getByRole("textbox", { name: "Message", exact: true });
  await composer.fill("next");
  await expect.poll(() => terminal.state.draft.text).toBe("next");
  await whileAway(web, () => replaceDraft(terminal, "next and more"));
  await web.button("Save").click();
  await expect.poll(() => promptsIn(web.sandbox.log("c"))).toEqual(["uno"]);
  expect([await composer.inputValue(), terminal.state.draft.text]).toEqual(["next and more", "next and more"]);
});

browserTest(
  "an edit that later turns have overtaken comes back with the reason, and can then be saved",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("c", exchange("one", "First."));
    await web.transcript.getByText("one").hover();
    await web.button("Edit prompt").click();
    const card = page.getByRole("region", { name: "Question" });
    await card.getByRole("textbox").fill("uno");
    await converse(await attach(web.sandbox, "c"), "two");
    await web.button("Save").click();
    await card.getByText("The conversation has gone on").waitFor();
    expect([await card.getByRole("textbox").inputValue(), promptsIn(web.sandbox.log("c"))]).toEqual([
      "uno",
      ["one", "two"],
    ]);
    await web.button("Save").click();
    await web.shows("Echo: uno");
  },
);

browserTest(
  "prompts sent while away are delivered in order after the user has gone to another page",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("c");
    await whileAway(web, async () => {
      for (const text of ["first", "second"]) await web.send(text);
      await page.getByRole("link", { name: "New conversation" }).click();
    });
    await expect.poll(() => promptsIn(web.sandbox.log("c"))).toEqual(["first", "second"]);
    await page.getByTitle("c", { exact: true }).click();
    await web.shows("Echo: second");
    expect(await web.composer.inputValue()).toBe("");
  },
);

browserTest("a prompt that ran unheard is neither given back nor run again by a reload", async ({ page }) => {
  const web = await openWeb(page);
  await web.open("c");
  const terminal = await attach(web.sandbox, "c");
  await web.composer.fill("only once");
  await expect.poll(() => terminal.state.draft.text).toBe("only once");
  // From its next message on, the page's socket sends and hears nothing.
  await page.evaluate(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
      this.onmessage = null;
      send.call(this, text);
    };
  });
  await web.composer.press("Enter");
  await expect.poll(() => web.sandbox.log("c").at(-1).content).toBe("Echo: only once");
  await page.reload();
  await web.shows("Echo: only once");
  await expect.poll(() => page.evaluate(() => sessionStorage.getItem("segue.outbox"))).toBeNull();
  expect([await web.composer.inputValue(), promptsIn(web.sandbox.log("c"))]).toEqual(["", ["only once"]]);
});

browserTest("the second click of a double click drops no second prompt, and makes no second fork", async ({ page }) => {
  const web = await openWeb(page);
  const held = gate();
  web.model.reply({ text: ["Wait", held] });
  await web.open("c");
  for (const text of ["go", "a", "b"]) await web.send(text);
  const drop = web.button("Drop queued prompt");
  await expect.poll(() => drop.count()).toBe(2);
  await drop.last().click();
  await expect.poll(() => drop.count()).toBe(1);
  await drop.dispatchEvent("click", { detail: 2 });
  held.open();
  await web.shows("Echo: a");
  await web.idle();

  await web.button("Fork from here").last().dblclick();
  await page.waitForURL((address) => !address.pathname.endsWith("/c"));
  await web.send("in the fork");
  await web.shows("Echo: in the fork");
  expect(readdirSync(web.sandbox.places.logs)).toHaveLength(2);
});
