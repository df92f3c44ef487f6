import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { lockHolder } from "../../src/store/lock.ts";
import { recordingBrowser } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { freePort } from "../support/sandbox.ts";
import { hostsOf } from "../support/view.ts";
import { KINDS, modesOf, openTalk, PLAIN_MODES } from "./open.ts";

test.each(KINDS)(
  "the %s stays usable while /restart web is refused, and leaves once gptme-server has it",
  async (kind) => {
    const port = await freePort();
    let browser = null;
    const prepare = ({ sandbox }) => {
      browser = recordingBrowser(sandbox);
    };
    const env = { GPTME_SERVER_URL: `http://127.0.0.1:${port}`, GPTME_SERVER_TOKEN: "dummy" };
    const { model, sandbox, terminal } = await openTalk(kind, { env, prepare });
    terminal.enter("/restart web");
    await terminal.waitFor("No server answers");

    const server = createServer(({ url }, response) => {
      response.setHeader("content-type", url === "/" ? "text/html" : "application/json");
      response.end(url === "/" ? "<!doctype html>" : JSON.stringify({ api_version: 2, contract_revision: 2, log: [] }));
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const held = gate();
    model.reply({ text: ["Begun ", held, "and ended."] });
    terminal.enter("go");
    await terminal.waitFor("Begun");
    terminal.enter("/restart web");
    await terminal.waitFor("wait for the turn");
    expect(browser.opened()).toEqual([]);
    held.open();
    await expect.poll(() => hostsOf(sandbox).list()).toMatchObject([{ status: { activity: "idle" } }]);
    expect(sandbox.log("talk").at(-1).content).toBe("Begun and ended.");

    terminal.enter("/restart web");
    expect(await terminal.exited).toBe(0);
    await expect.poll(browser.opened).toEqual([expect.stringMatching(/\/chat\/talk#baseUrl=.*&userToken=dummy$/)]);
    expect([lockHolder(sandbox.folder("talk")), modesOf(terminal)]).toEqual([null, PLAIN_MODES]);
    expect(terminal.text()).toContain("has the conversation now");
  },
);
