import { join } from "node:path";
import { expect } from "vitest";
import { FolderLock } from "../../src/store/lock.ts";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, hostsOf } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

browserTest(
  "after a server restart mid-reply the page catches up, with nothing doubled or missing",
  async ({ page }) => {
    const web = await openWeb(page);
    const [first, second] = [gate(), gate()];
    web.model.reply({ text: ["one ", first, "two ", second, "three"] });
    await web.open("cut");
    await web.send("count");
    await page.locator(".markdown", { hasText: "one" }).waitFor();
    await web.server.stop("SIGKILL");
    await web.shows("Disconnected");
    first.open();
    await web.send("sent while away");
    await startServer(web.sandbox);
    await web.shows("one two");
    second.open();
    await web.shows("Echo: sent while away");
    expect(await page.locator(".markdown").allInnerTexts()).toEqual(["one two three", "Echo: sent while away"]);
    expect(promptsIn(web.sandbox.log("cut"))).toEqual(["count", "sent while away"]);
    await web.hides("Disconnected");
  },
);

browserTest("a socket that died in sleep is noticed when the page wakes", async ({ page }) => {
  const web = await openWeb(page);
  // The first socket goes deaf without closing.
  await page.addInitScript(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
      window.firstSocket ??= this;
      if (this.onmessage) send.call(this, text);
    };
  });
  await page.clock.install();
  await web.open("sleep");
  await page.evaluate(() => {
    window.firstSocket.onmessage = null;
  });
  await converse(await attach(web.sandbox, "sleep"), "while asleep");
  expect(await web.transcript.innerText()).not.toContain("while asleep");
  await page.evaluate(() => dispatchEvent(new Event("online")));
  await page.clock.fastForward(5000);
  await web.shows("Echo: while asleep");
});

browserTest("a server that is down as the page loads is waited for", async ({ page }) => {
  const web = await openWeb(page);
  web.write("late", exchange("hello", "Still here."));
  await web.visit("/");
  await web.composer.waitFor();
  await page.getByTitle("late", { exact: true }).waitFor();
  await web.server.stop();
  await page.getByTitle("late", { exact: true }).click();
  await web.shows("Trying again");
  await web.composer.fill("typed meanwhile");
  await startServer(web.sandbox);
  await web.shows("Still here.");
  expect(await web.composer.inputValue()).toBe("typed meanwhile");
});

browserTest(
  "a stopped conversation says so, keeps what is typed over a reload, and wakes on a send",
  async ({ page }) => {
    const web = await openWeb(page);
    await web.open("stopped");
    await hostsOf(web.sandbox).stop("stopped", "stop");
    await web.shows("This conversation was stopped.");
    await web.send("wake up");
    await web.shows("Echo: wake up");
    await hostsOf(web.sandbox).stop("stopped", "stop");
    await web.shows("This conversation was stopped.");
    await web.composer.fill("no host has this");
    await page.reload();
    await expect.poll(() => web.composer.inputValue()).toBe("no host has this");
  },
);

browserTest(
  "a bare /restart reloads the page on a new host, with the draft and the approval mode",
  async ({ page }) => {
    const web = await openWeb(page);
    const held = gate();
    web.model.reply({ text: ["Wait", held] });
    await web.open("fresh");
    const pid = web.sandbox.hostPid("fresh");
    for (const input of ["/approvals auto", "go"]) await web.send(input);
    await held.reached;
    await web.send("/restart");
    await web.shows("Restarting when this turn ends.");
    await web.composer.fill("next thought");
    held.open();
    await page.waitForEvent("load");
    await web.button("Approvals: auto").waitFor();
    await expect.poll(() => web.composer.inputValue()).toBe("next thought");
    expect(web.sandbox.hostPid("fresh")).not.toBe(pid);
  },
);

browserTest("a conversation that another program holds is read-only until it lets go", async ({ page }) => {
  const web = await openWeb(page);
  web.write("held", exchange("hello", "From the disk."));
  const holder = new FolderLock(web.sandbox.folder("held"));
  try {
    await web.visit("/chat/held");
    await web.shows("From the disk.");
    await web.shows("Read-only.");
    await web.shows(`${process.pid}`);
    expect(await page.locator("textarea").count()).toBe(0);
  } finally {
    holder.release();
  }
  await web.send("free now");
  await web.shows("Echo: free now");
  await web.visit("/chat/no-such");
  await page.getByRole("status").getByText("no-such").waitFor();
});

browserTest("the list searches, shows live state, badges the tab and notifies", async ({ page, context }) => {
  const web = await openWeb(page);
  await context.grantPermissions(["notifications"]);
  await page.addInitScript(() => {
    window.notified = [];
    window.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        window.notified.push(`${title}: ${options.body}`);
      }
    };
  });
  const listed = (text) => expect.poll(() => page.getByRole("navigation").innerText()).toContain(text);
  web.write("other", exchange("about giraffes", "Tall."), 'name = "Zoo"');
  web.write("ünï code", exchange("about trains", "Long."));
  await web.visit("/");
  await web.button("Notify me when a conversation waits").click();
  await page.getByRole("button", { pressed: true }).waitFor();
  await page.getByLabel("Search conversations").fill("trains");
  await expect.poll(() => page.locator(".entry-title").allInnerTexts()).toEqual(["ünï code"]);
  await page.getByTitle("ünï code").click();
  await web.transcript.getByText("Long.").waitFor();
  await page.getByLabel("Search conversations").fill("");
  await listed("Zoo");

  const held = gate();
  web.model.reply(shellCall("touch x"), { text: ["Nearly", held] });
  const other = await attach(web.sandbox, "other");
  await other.submit("go");
  await listed("Needs approval");
  expect(await page.title()).toBe("(1) ünï code · Segue");
  await other.request("approval/answer", { id: other.state.approvals[0].id, answer: { kind: "yes" } });
  await listed("Working");
  held.open();
  await listed("Finished");
  expect(await page.evaluate(() => window.notified)).toEqual([
    "Zoo: An approval waits for you.",
    "Zoo: The turn has ended.",
  ]);
  await page.getByTitle("other", { exact: true }).click();
  await expect.poll(() => page.title()).toBe("Zoo · Segue");
});

browserTest("a new conversation takes a workspace and a model, and a wrong one keeps the form", async ({ page }) => {
  const web = await openWeb(page);
  web.sandbox.write("sub/file", "");
  await web.visit("/");
  await page.getByLabel("Workspace").fill("absent");
  await page.getByLabel("Model").fill("local/chosen");
  await web.send("hello");
  await page.getByRole("alert").getByText("absent").waitFor();
  await page.getByLabel("Workspace").fill("sub");
  await web.button("Start").click();
  await web.shows("Echo: hello");
  expect(web.model.requests[0].body.model).toBe("chosen");
  await page.getByTitle(`${web.sandbox.workspace}/sub`).waitFor();
  await page.reload();
  await web.shows("Echo: hello");
  expect(web.model.requests).toHaveLength(1);
});

browserTest(
  "on a phone, a killed host keeps the reply so far, an idle one ends unmentioned, and a tap approves",
  async ({ page }) => {
    const web = await openWeb(page);
    const { sandbox } = web;
    web.model.reply({ text: ["Half a reply", gate()] }, shellCall("touch tapped"), "Made it.");
    await web.open("phone");
    await web.composer.fill("go");
    await web.button("Send").tap();
    await web.shows("Half a reply");
    await expect.poll(() => sandbox.saved("phone")).toContain("Half a reply");
    sandbox.write(join(sandbox.home, ".config/gptme/config.toml"), "[plugin.segue]\nidle_seconds = 1\n");
    process.kill(sandbox.hostPid("phone"), "SIGKILL");
    await web.shows("The host was lost here.");

    await expect.poll(() => sandbox.hostPid("phone")).toBeUndefined();
    expect(await page.getByRole("status").innerText()).toBe("");
    await web.send("again");
    await web.button("Approve").tap();
    await web.shows("Made it.");
    await page.getByRole("link", { name: "All conversations" }).tap();
    await page.getByTitle("phone", { exact: true }).waitFor();
  },
  { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
);
