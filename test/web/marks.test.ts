import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { afterReport } from "../../src/protocol/marks.ts";
import { browserTest } from "../support/browser.ts";
import { attach, converse, hostsOf, nextApproval } from "../support/view.ts";
import { promptsIn, said, shellCall } from "../support/world.ts";
import { exchange, openWeb } from "./page.ts";

const idle = (more) => ({ activity: "idle", unfinished: false, ...more });

test.each([
  ["a turn too short to be seen running", { activity: "idle" }, idle({ ended: { id: "t", kind: "done" } }), "finished"],
  ["a step limit", { activity: "working" }, idle({ ended: { id: "t", kind: "stepLimit" } }), "stopped"],
  ["a host that left after its reply", { activity: "working" }, idle(), "finished"],
  ["a host that was lost in a turn", { activity: "working" }, idle({ unfinished: true }), "stopped"],
  ["a host that left later", { activity: "idle", ended: "t", mark: "failed" }, idle(), "failed"],
  [
    "an ending that was seen",
    { activity: "idle", ended: "t" },
    idle({ ended: { id: "t", kind: "failed" } }),
    undefined,
  ],
])("%s gets the right mark, and none while it is watched", (_, before, report, mark) => {
  expect([false, true].map((watched) => afterReport(before, report, watched).mark)).toEqual([mark, undefined]);
});

browserTest(
  "marks and the count hold in a search, a long list and a reload, and go with a delete",
  async ({ page }) => {
    const web = await openWeb(page);
    const row = (id) => expect.poll(() => page.getByTitle(id, { exact: true }).innerText());
    const title = () => expect.poll(() => page.title());
    for (const id of ["fails", "waits"]) web.write(id, exchange("one", "First."));
    await web.visit("/");
    await page.getByLabel("Search conversations").fill("no such words");
    await page.getByText("Nothing matches.").waitFor();

    web.model.reply({ status: 401 }, shellCall("touch x"));
    await converse(await attach(web.sandbox, "fails"), "go");
    const waits = await attach(web.sandbox, "waits");
    await waits.submit("go");
    await nextApproval(waits);
    await title().toBe("(2) Segue");

    for (let at = 0; at < 51; at++) web.write(`newer-${at}`, exchange("one", "First."));
    await page.reload();
    await row("fails").toContain("Failed");
    await row("waits").toMatch(/Needs approval\s*work · shell touch x/);
    await waits.interrupt();
    await row("waits").toContain("Stopped");
    await title().toBe("(2) Segue");

    await waits.submit("/delete fails --force");
    await title().toBe("(1) Segue");
    await hostsOf(web.sandbox).stop("waits", "stop");
    rmSync(web.sandbox.folder("waits"), { recursive: true });
    await title().toBe("Segue");
  },
);

browserTest("a turn that failed or was stopped has a Retry, which takes the error away", async ({ page }) => {
  const web = await openWeb(page);
  web.model.reply({ status: 401 }, shellCall("touch x"), "Went on.");
  await web.open("c", [], 'name = "Titled"');
  await web.send("go");
  await web.shows("The turn failed.");
  await web.shows("Your prompt is kept");
  await web.button("Retry").click();
  await web.shows("Run this command?");
  await web.hides("Your prompt is kept");
  await web.button("Stop").click();
  await web.shows("The turn was stopped.");
  await web.button("Retry").click();
  await web.shows("Went on.");
  await web.hides("The turn was");
  await expect.poll(() => said(web.sandbox.log("c"))).toHaveLength(4);
  expect(promptsIn(web.sandbox.log("c"))).toEqual(["go"]);
});
