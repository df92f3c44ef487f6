import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { lockHolder } from "../../src/store/lock.ts";
import { browserTest } from "../support/browser.ts";
import { needs } from "../support/needs.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, hostsOf, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";

async function live(settings) {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "old", { settings });
  await converse(view, "one");
  return { model, sandbox, view, rename: () => renameSync(sandbox.folder("old"), sandbox.folder("new")) };
}

test("a folder that is renamed in mid-turn takes the turn, the queue and the draft along, and frees its old name", async () => {
  needs("git");
  const { model, sandbox, view, rename } = await live();
  const save = { name: "save", input: { path: "a.txt", content: "a" } };
  model.reply({ calls: [save, ...shellCall("seq 100000 | tee b.txt").calls] });
  await view.submit("two");
  await nextApproval(view);
  await view.submit("three");
  await replaceDraft(view, "half typed");
  rename();

  const second = await attach(sandbox, "new");
  expect([second.state.epoch, second.state.draft.text]).toEqual([view.state.epoch, "half typed"]);
  await second.request("approval/answer", { id: second.state.approvals[0].id, answer: { kind: "yes", further: 1 } });
  await expect.poll(() => sandbox.log("new").at(-1).content).toBe("Echo: three");
  expect(promptsIn(sandbox.log("new"))).toEqual(["one", "two", "three"]);
  expect(await view.request("changes/list", {})).toMatchObject([{ path: "a.txt" }, { path: "b.txt" }]);
  expect([view.state.id, noticesOf(view)]).toEqual(["new", expect.stringContaining("now named new")]);
  expect([join(sandbox.folder("new"), "tool-outputs"), sandbox.folder("old")].map(existsSync)).toEqual([true, false]);
  const byOldName = hostsOf(sandbox).dial({ conversation: "old", expect: "existing" }, "open");
  await expect(byOldName).rejects.toThrow("no conversation named old");
});

test("after a rename the host is listed, replaced and stopped under the new name", async () => {
  const { sandbox, view, rename } = await live({ approvalMode: "auto", workspace: "@log" });
  const watching = new AbortController();
  onTestFinished(() => watching.abort());
  let listed = [];
  hostsOf(sandbox).watch((hosts) => {
    listed = hosts.map(({ conversation }) => conversation);
  }, watching.signal);
  await expect.poll(() => listed).toEqual(["old"]);
  rename();
  await expect.poll(() => [listed, view.state.id]).toEqual([["new"], "new"]);
  process.kill(sandbox.hostPid("new"), "SIGKILL");
  await converse(view, "two");
  expect([promptsIn(sandbox.log("new")), view.state.permissions.mode]).toEqual([["one", "two"], "auto"]);
  expect(view.state.settings.workspace).toBe(join(sandbox.folder("new"), "workspace"));
  expect((await sandbox.run("segue", ["stop", "new"])).code).toBe(0);
  expect(existsSync(sandbox.folder("old"))).toBe(false);
});

test("a second name for a live folder is refused with the name that it is live under", async () => {
  const { sandbox } = await live();
  symlinkSync("old", sandbox.folder("alias"));
  await expect(attach(sandbox, "alias")).rejects.toThrow("is live under the name old");
});

test("a folder that is moved out of the logs is unlocked, and can be moved back", async () => {
  const { sandbox } = await createWorld();
  // With no turn before it, no late save makes the folder again.
  const view = await attach(sandbox, "old");
  await view.request("message/append", { message: { role: "user", content: "one" } });
  const away = join(sandbox.home, "away");
  renameSync(sandbox.folder("old"), away);
  await expect.poll(() => noticesOf(view)).toContain("was moved or deleted");
  expect([lockHolder(away), existsSync(sandbox.folder("old"))]).toEqual([null, false]);
  renameSync(away, sandbox.folder("old"));
  await converse(view, "two");
  expect([promptsIn(sandbox.log("old")), lockHolder(sandbox.folder("old"))]).toEqual([
    ["one", "two"],
    sandbox.hostPid("old"),
  ]);
});

test("a deleted folder comes back whole as soon as anything is typed", async () => {
  const { sandbox, view } = await live();
  await expect.poll(() => view.state.settings.title).not.toBeNull();
  // The save that follows a reply would otherwise make the folder again while it is being emptied.
  const host = sandbox.hostPid("old");
  process.kill(host, "SIGSTOP");
  rmSync(sandbox.folder("old"), { recursive: true, maxRetries: 5 });
  process.kill(host, "SIGCONT");
  await replaceDraft(view, "half typed");
  await expect.poll(() => readFileSync(join(sandbox.folder("old"), "segue.json"), "utf8")).toContain("half typed");
  expect(promptsIn(sandbox.log("old"))).toEqual(["one"]);
});

browserTest("a tab follows a rename, with what is typed in it", async ({ page }) => {
  const { sandbox, rename } = await live();
  await page.goto((await startServer(sandbox)).link.replace("/#", "/chat/old#"));
  await page.getByText("Echo: one").first().waitFor();
  await page.locator("textarea").fill("two");
  rename();
  await page.waitForURL("**/chat/new");
  await expect.poll(() => page.locator("textarea").inputValue()).toBe("two");
  await page.locator("textarea").press("Enter");
  await page.getByText("Echo: two").first().waitFor();
  expect(promptsIn(sandbox.log("new"))).toEqual(["one", "two"]);
});
