import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { keys } from "../support/pty.ts";
import { attach, nextApproval } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { openTalk } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { writerFor } from "./support.ts";

const F4 = "\x1bOS";

/** A parent and its subagent, each with an approval, as when the parent passes the subagent's on. */
async function askInFamily({ model, sandbox }) {
  const add = writerFor(sandbox);
  add("upper");
  add("lower", "upper");
  const views = await Promise.all(["lower", "upper"].map((id) => attach(sandbox, id)));
  for (const view of views) {
    model.reply(shellCall(`touch ${view.state.id}.txt`));
    await view.submit("go");
    await nextApproval(view);
  }
  return views;
}

test("the TUI counts what waits, lists it first, follows a kill and goes there; the CLI prints the list", async () => {
  const { terminal, ...world } = await openTalk("tui");
  const [, upper] = await askInFamily(world);
  await terminal.waitFor("1 other waits (F4)");
  terminal.type(`half a thought${F4}`);
  await terminal.waitFor(/ needs approval +upper.*\n.*› needs approval +└ lower.*\n.* idle +talk +this one/);

  upper.close();
  process.kill(world.sandbox.hostPid("upper"), "SIGKILL");
  await terminal.waitFor(/› needs approval +lower +subagent of upper/);
  terminal.enter();
  await terminal.waitFor("touch lower.txt");
  expect(terminal.screen()).not.toContain("(F4)");
  terminal.type("/overview\rtalk\r");
  await terminal.waitFor("half a thought");
  await terminal.waitFor("1 other waits (F4)");

  terminal.type(keys.f2 + F4);
  await terminal.waitFor(/NAME +STATE +ABOUT\nlower +needs approval.*\ntalk +idle +this one/);
  terminal.type(`${keys.ctrl("u")}/exit\r`);
  expect(await terminal.exited).toBe(0);
});

browserTest(
  "a phone's list nests a subagent, whose approval counts and notifies once, and a delete offers it",
  async ({ page, context }) => {
    const web = await openWeb(page);
    await context.grantPermissions(["notifications"]);
    await page.addInitScript(() => {
      window.notified = [];
      window.Notification = class extends Notification {
        constructor(title, options) {
          super(title, options);
          window.notified.push(options.body);
        }
      };
    });
    await web.visit("/");
    await page.getByText("No conversations yet.").waitFor();
    await web.button("Notify me when a conversation waits").click();
    await page.getByRole("button", { pressed: true }).waitFor();
    const [lower] = await askInFamily(web);
    await expect.poll(() => page.getByText("Needs approval").count()).toBe(2);
    expect([await page.title(), await page.evaluate(() => window.notified)]).toEqual([
      "(1) Segue",
      ["An approval waits for you."],
    ]);
    const row = (id) => page.getByTitle(id, { exact: true });
    const [above, below] = [await row("upper").boundingBox(), await row("lower").boundingBox()];
    expect([below.y > above.y, below.x > above.x, below.x + below.width <= 390]).toEqual([true, true, true]);

    await lower.interrupt();
    await expect.poll(() => row("lower").innerText()).toContain("Idle");
    await row("upper").click();
    await web.button("Stop").click();
    await web.idle();
    await web.composer.fill("/delete");
    await web.button("Send").click();
    await web.shows("It has 1 subagent: lower.");
    await page.getByRole("button", { name: "Yes, with its 1 subagent" }).click();
    await page.getByText("No conversations yet.").waitFor();
    expect(existsSync(web.sandbox.folder("lower"))).toBe(false);
  },
  { viewport: { width: 390, height: 780 } },
);
