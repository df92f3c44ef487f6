import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { webRoutes } from "../../src/protocol/web.ts";
import { gate } from "../support/model-server.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { said } from "../support/world.ts";
import { createServedWorld, openTab } from "./support.ts";

test("a tab makes a conversation, talks in it, and finds it in the list with its live state", async () => {
  const { model, sandbox, server, call } = await createServedWorld();
  expect((await call("GET", webRoutes.defaults)).body).toMatchObject({
    workspace: sandbox.workspace,
    model: "local/mock",
  });
  expect((await call("POST", webRoutes.conversations, { workspace: "~/nowhere" })).body.error).toContain(
    "not a directory",
  );
  const { id } = (await call("POST", webRoutes.conversations, { workspace: "~", model: "local/other" })).body;
  const tab = await openTab(server, id);
  expect(tab.state.settings).toMatchObject({ workspace: sandbox.home, model: "local/other" });

  sandbox.recorded("rename");
  model.reply({ text: ["One\u2028line", gate()] });
  await tab.submit("a needle\nin two lines");
  await expect.poll(() => tab.state.reply?.text).toBe("One\u2028line");
  expect((await call("GET", `${webRoutes.conversations}?q=needle`)).body).toMatchObject({
    conversations: [{ id, live: { activity: "working", views: [{ kind: "web" }] } }],
    more: false,
  });
  expect((await call("GET", `${webRoutes.conversations}?limit=1`)).body.more).toBe(true);
});

test("a conversation with no host is read from the disk, with its images", async () => {
  const { sandbox, server, call } = await createServedWorld();
  sandbox.recorded("attachments");
  const { body: state } = await call("GET", webRoutes.conversation("attachments"));
  expect(said(state.history.messages)).toEqual(said(sandbox.log("attachments")));
  expect((await call("GET", `${webRoutes.conversation("attachments")}?before=2`)).body.history.messages).toHaveLength(
    2,
  );
  const image = await server.fetch(webRoutes.file("attachments", 2, 0));
  expect([image.headers.get("content-type"), (await image.arrayBuffer()).byteLength]).toEqual(["image/png", 74]);

  await expect(openTab(server, "attachments", "join")).rejects.toMatchObject({ kind: "unavailable" });
  await expect(openTab(server, "nothing")).rejects.toMatchObject({ kind: "missing" });
  expect(sandbox.daemons().map(({ pid }) => pid)).toEqual([server.pid]);
});

test("after a crash the terminal starts the next host, and the server only when there is no terminal", async () => {
  const { sandbox, server } = await createServedWorld();
  const terminal = await attach(sandbox, "a");
  const tab = await openTab(server, "a");
  const crash = async () => {
    const { epoch } = tab.state;
    process.kill(sandbox.hostPid("a"), "SIGKILL");
    await expect.poll(() => tab.state.epoch).not.toBe(epoch);
  };
  await crash();
  expect(noticesOf(tab)).not.toContain("started by the server");
  terminal.close();
  await crash();
  expect(noticesOf(tab)).toContain("started by the server");
});

test("a turn goes on while the server is restarted, and the tab catches up", async () => {
  const { model, sandbox, server } = await createServedWorld();
  const terminal = await attach(sandbox, "a");
  const tab = await openTab(server, "a");
  const held = gate();
  model.reply({ text: ["Before, ", held, "after."] });
  const turn = converse(terminal, "hello");
  await expect.poll(() => tab.state.reply?.text).toBe("Before, ");
  await server.stop("SIGKILL");
  held.open();
  await turn;
  await startServer(sandbox);
  await expect.poll(() => said(tab.state.history.messages)).toEqual(["user: hello", "assistant: Before, after."]);
});

test("a tab that stalls is sent a new snapshot instead of all that it missed", async () => {
  const { sandbox, server } = await createServedWorld();
  const terminal = await attach(sandbox, "a");
  const tab = await openTab(server, "a");
  let drafts = 0;
  tab.subscribe(({ type }) => type === "draft/changed" && drafts++);
  tab.sockets[0].pause();
  for (let count = 0; count < 500; count++) await replaceDraft(terminal, `${count}`.padEnd(100_000));
  tab.sockets[0].resume();
  await expect.poll(() => tab.state.draft.text.trim()).toBe("499");
  expect(drafts).toBeLessThan(400);
  expect(tab.sockets).toHaveLength(1);
});
