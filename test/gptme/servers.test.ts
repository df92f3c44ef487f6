import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lockHolder } from "../../src/store/lock.ts";
import { at, createServedWorld } from "../server/support.ts";
import { browserTest, recordingBrowser } from "../support/browser.ts";
import { openTerminal } from "../support/pty.ts";
import { startServer } from "../support/server.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld, promptsIn, said, shellCall } from "../support/world.ts";
import { gptmeIn } from "./support.ts";

/** Reads a conversation as the page at a handover's link would. */
async function logBehind(link) {
  const { pathname, hash } = new URL(link);
  const given = new URLSearchParams(hash.slice(1));
  const headers = { authorization: `Bearer ${given.get("userToken")}` };
  expect((await fetch(link)).headers.get("content-type")).toContain("text/html");
  const response = await fetch(given.get("baseUrl") + at(pathname.split("/").at(-1)), { headers });
  return (await response.json()).log;
}

test("gptme's Python client holds a conversation with segue-server, and approves its calls", async () => {
  const { model, sandbox, server, create } = await createServedWorld();
  await create("c");
  model.reply(
    "Hi.",
    shellCall("pwd"),
    { calls: [{ name: "save", input: { path: "a.txt", content: "one\n" } }] },
    "Done.",
  );
  const heard = await (await gptmeIn(sandbox)).script("client.py", server.url, server.token, "c");
  expect(heard.filter((type) => /^(tool_pending|tool_complete|step_complete|error)$/.test(type))).toEqual([
    ...["tool_pending", "tool_complete", "tool_pending", "tool_complete"],
    "step_complete",
  ]);
  expect(readFileSync(join(sandbox.workspace, "a.txt"), "utf8")).toBe("one\n");
  expect(promptsIn(sandbox.log("c"))).toEqual(["hello", "write it"]);
});

test("/restart web hands a conversation to gptme-server, with the token that it saved", async () => {
  const { sandbox } = await createWorld();
  const browser = recordingBrowser(sandbox);
  const url = await (await gptmeIn(sandbox)).serve();
  const terminal = openTerminal(sandbox, "segue", ["--name", "c", "hi"], { env: { GPTME_SERVER_URL: url } });
  await terminal.waitFor("Echo: hi");
  const view = await attach(sandbox, "c");
  await expect.poll(() => view.state.turn).toBe(null);
  view.close();
  terminal.enter("/restart web");
  expect(await terminal.exited, terminal.text()).toBe(0);
  await expect.poll(browser.opened).toHaveLength(1);
  expect(lockHolder(sandbox.folder("c"))).toBe(null);
  expect(said(await logBehind(browser.opened()[0]))).toEqual(["user: hi", "assistant: Echo: hi"]);
});

test("gptme's /restart web hands a conversation to segue-server", async () => {
  const { sandbox } = await createServedWorld();
  const browser = recordingBrowser(sandbox);
  const terminal = (await gptmeIn(sandbox)).terminal(["--name", "c", "hi", "-", "/restart web"]);
  await terminal.waitFor("[y/N]");
  terminal.enter("y");
  expect(await terminal.exited, terminal.text()).toBe(0);
  expect(promptsIn(await logBehind(browser.opened()[0]))).toContain("hi");
  expect(await converse(await attach(sandbox, "c"), "on")).toEqual({ kind: "done" });
});

browserTest(
  "gptme's web UI follows a turn on segue-server, and may confirm a call that needed no approval",
  async ({ page }) => {
    const { model, sandbox } = await createWorld();
    const ui = await (await gptmeIn(sandbox)).serve();
    const server = await startServer(sandbox, ["--cors-origin", ui], { env: { GPTME_SERVER_TOKEN: "dummy" } });
    const view = await attach(sandbox, "c");
    await converse(view, "hi");
    await page.route(
      ({ origin }) => origin !== ui && origin !== server.url,
      (route) => route.abort(),
    );
    const listening = page.waitForResponse(/\/events/);
    await page.goto(`${ui}/chat/c#baseUrl=${encodeURIComponent(server.url)}&userToken=dummy`);
    await listening;
    await page.getByText("Echo: hi").last().waitFor();

    model.reply(shellCall("pwd"), "Looked around.");
    const confirmed = page.waitForResponse(
      (response) => response.request().method() === "POST" && response.url().endsWith("/tool/confirm"),
    );
    await converse(view, "where?");
    expect((await confirmed).status()).toBe(200);
    await page.getByText("Looked around.").last().waitFor();
  },
);
