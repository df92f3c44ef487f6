import { once } from "node:events";
import { cpSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readServerRecord, serverRecordFile } from "../../src/client/server-record.ts";
import { openRuntime } from "../../src/config/places.ts";
import { startServerAgain } from "../../src/handover/web/find-server.ts";
import { handToWeb } from "../../src/handover/web/hand-over.ts";
import { webRoutes } from "../../src/protocol/web.ts";
import { FolderLock } from "../../src/store/lock.ts";
import { browserTest, recordingBrowser } from "../support/browser.ts";
import { openTerminal } from "../support/pty.ts";
import { dist } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { attach, hostsOf, siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

/** A terminal's view that has asked for the browser. `park` has a page attach, and parks the view. */
async function handOver(sandbox, { id = "c", programs = dist } = {}) {
  const link = await attach(sandbox, id);
  const lines = [];
  const givingUp = new AbortController();
  onTestFinished(() => givingUp.abort());
  const site = { ...siteOf(sandbox), programs };
  const say = (line) => lines.push(line);
  const handing = handToWeb({ site, hosts: hostsOf(sandbox), link, say, signal: givingUp.signal });
  handing.catch(() => {});
  const links = () => lines.filter((line) => line.includes("#code="));
  await expect.poll(links).toHaveLength(1);
  return {
    link,
    links,
    handing,
    lines,
    says: (text) => expect.poll(() => lines.join("\n")).toContain(text),
    async park() {
      await attach(sandbox, id, { kind: "web" });
      await handing;
      await link.become("cli", true);
    },
  };
}

const serverOf = (sandbox) => readServerRecord(sandbox.places);
const kill = (sandbox, signal = "SIGKILL") => process.kill(serverOf(sandbox).pid, signal);

browserTest("a parked terminal starts a dead server again and says so, and the tab goes on", async ({ page }) => {
  const { sandbox } = await createWorld({ GPTME_SERVER_PORT: "0" });
  const browser = recordingBrowser(sandbox);
  const terminal = openTerminal(sandbox, "segue", ["--name", "c"], { cols: 140 });
  await terminal.waitFor("local/mock");
  await terminal.enter("/restart web");
  await expect.poll(browser.opened).toHaveLength(1);
  await page.goto(browser.opened()[0]);
  await terminal.waitFor("Parked");

  kill(sandbox);
  await terminal.waitFor("died, and was started again");
  await page.locator("textarea").fill("still here");
  await page.keyboard.press("Enter");
  await page.getByText("Echo: still here").first().waitFor();

  kill(sandbox, "SIGTERM");
  await terminal.waitFor("was stopped. /restart web starts another.");
  await expect.poll(() => serverOf(sandbox)).toBeNull();
});

test("a server that dies before the browser comes gives a new link, and is started again three times at most", async () => {
  const { sandbox } = await createWorld({ GPTME_SERVER_PORT: "0" });
  const { links, handing } = await handOver(sandbox);
  const { url } = serverOf(sandbox);
  for (const count of [2, 3, 4]) {
    kill(sandbox);
    await Promise.race([handing, expect.poll(links).toHaveLength(count)]);
  }
  const body = JSON.stringify({ code: links()[3].split("#code=")[1] });
  expect((await fetch(url + webRoutes.session, { method: "POST", body })).status).toBe(200);
  kill(sandbox);
  await expect(handing).rejects.toThrow("keeps dying");
  expect(serverOf(sandbox)).toBeNull();
});

test("a dead server whose lock outlasts its socket is not taken for its own successor", async () => {
  const { sandbox } = await createWorld();
  const lock = new FolderLock(openRuntime(sandbox.places));
  const dying = { url: "http://127.0.0.1:0", key: "old", onDemand: { host: "127.0.0.1", port: "0" } };
  sandbox.write(serverRecordFile(sandbox.places), JSON.stringify({ ...dying, pid: process.pid, onDemand: true }));
  const starting = startServerAgain(siteOf(sandbox), dying, new AbortController().signal);
  lock.release();
  expect((await starting).key).toBe(serverOf(sandbox)?.key);
});

test("two parked terminals start one server between them", async () => {
  const { sandbox } = await createWorld();
  const terminals = [await handOver(sandbox), await handOver(sandbox, { id: "d" })];
  for (const { park } of terminals) await park();
  kill(sandbox);
  for (const { says } of terminals) await says("was started again");
  expect(sandbox.daemons().filter(({ url }) => url)).toHaveLength(1);
});

test("a server that cannot be started again is reported", async () => {
  const { sandbox } = await createWorld();
  const programs = join(sandbox.root, "programs");
  cpSync(dist, programs, { recursive: true });
  const { park, says } = await handOver(sandbox, { programs });
  await park();
  rmSync(join(programs, "server.cjs"));
  kill(sandbox);
  await says("died, and could not be started again. segue-server did not start. See ");
});

test("a frozen server that stop --all kills stays stopped", async () => {
  const { sandbox } = await createWorld();
  const { park, says } = await handOver(sandbox);
  await park();
  kill(sandbox, "SIGSTOP");
  await sandbox.run("segue", ["stop", "--all"]);
  await says("was stopped.");
  expect(serverOf(sandbox)).toBeNull();
});

test("a parked terminal does not keep an unused server, nor start it again", async () => {
  const { sandbox } = await createWorld();
  const server = sandbox.start("segue-server", ["--on-demand=2"]);
  await once(server.child.stdout, "data");
  // An open connection is use, until the terminal has parked.
  const use = connect(Number(sandbox.env.GPTME_SERVER_PORT), "127.0.0.1");
  const { park, says } = await handOver(sandbox);
  await park();
  use.destroy();
  await says("has exited, since no browser used it.");
  expect((await server.done).code).toBe(0);
  expect(serverOf(sandbox)).toBeNull();
});

test("the user's own server is not started again, and the terminal says so", async () => {
  const { sandbox } = await createWorld();
  const server = await startServer(sandbox);
  const { park, says } = await handOver(sandbox);
  await park();
  await server.stop("SIGKILL");
  await says("no longer answers. Segue did not start it");
  expect(serverOf(sandbox)).toBeNull();
});

test("a terminal that has taken the conversation back leaves a dead server alone", async () => {
  const { sandbox } = await createWorld();
  const [back, parked] = [await handOver(sandbox), await handOver(sandbox, { id: "d" })];
  for (const { park } of [back, parked]) await park();
  await back.link.become("cli");
  kill(sandbox, "SIGTERM");
  await parked.says("was stopped.");
  expect(back.lines.join("\n")).not.toContain("was stopped.");
});
