import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { delegates, onlyLive, play } from "../subagents/support.ts";
import { gate } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { isAlive } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { attach, converse, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { setNotifyUrl, startInbox, TOPIC } from "./support.ts";

async function stopHost(sandbox, id) {
  const pid = sandbox.hostPid(id);
  process.kill(pid, "SIGTERM");
  await expect.poll(() => isAlive(pid)).toBe(false);
}

test("a host that ends right after a turn still posts, with the proxy's link, and a project cannot redirect it", async () => {
  const [{ model, sandbox }, inbox] = [await createWorld(), await startInbox()];
  setNotifyUrl(sandbox, inbox.url);
  sandbox.write("gptme.toml", `[plugin.segue]\nnotify_url = "${inbox.origin}/project"\n`);
  const server = await startServer(sandbox, ["--allowed-hosts", "agent.example:8443"]);
  expect((await sandbox.run("segue", ["-n", "--name", "my chat", "from a script"])).code).toBe(0);

  const held = gate();
  model.reply({ text: ["Private ", held, "words"] });
  const link = await attach(sandbox, "my chat");
  await link.submit("/rename Tidy up");
  const ended = converse(link, "go");
  await held.reached;
  await link.request("view/presence", { sign: "hidden" });
  held.open();
  await ended;
  await stopHost(sandbox, "my chat");

  expect(inbox.posts).toMatchObject([
    {
      url: `/${TOPIC}`,
      headers: { title: "Tidy up", click: "https://agent.example:8443/chat/my%20chat" },
      body: "The turn has ended.",
    },
  ]);
  expect(server.output.stdout).toContain("https://agent.example:8443/#code=");
});

test("a server that hangs delays no turn, its failures are one warning, and the address shows nowhere", async () => {
  const [{ model, sandbox }, inbox] = [await createWorld(), await startInbox()];
  setNotifyUrl(sandbox, inbox.url);
  const server = await startServer(sandbox);
  const link = await attach(sandbox, "chat");
  const unanswered = [];
  inbox.answer = (response) => unanswered.push(response);
  const posts = (count) => expect.poll(() => unanswered).toHaveLength(count);

  model.reply(shellCall("touch made"), "Done");
  const ended = converse(link, "go");
  const { id } = await nextApproval(link);
  await link.request("view/presence", { sign: "hidden" });
  await posts(1);
  await (await attach(sandbox, "chat", { kind: "api" })).request("approval/answer", { id, answer: { kind: "yes" } });
  expect(await ended).toEqual({ kind: "done" });
  unanswered[0].writeHead(500).end(TOPIC);
  await posts(2);
  unanswered[1].writeHead(500).end(TOPIC);
  // The host closes the connection once it has read the answer.
  await expect.poll(() => new Promise((resolve) => inbox.server.getConnections((_, count) => resolve(count)))).toBe(0);
  await link.request("host/ping", {});
  expect(noticesOf(link).match(/^A notification.*/gm)).toEqual([
    "A notification was not sent. The server of notify_url answered 500. The next one will be tried as usual.",
  ]);

  const routes = ["config", "user", "user/settings", "conversations/chat", "conversations/chat/config"];
  const answers = await Promise.all(routes.map(async (route) => (await server.fetch(`/api/v2/${route}`)).text()));
  const files = [sandbox.folder("chat"), sandbox.places.runtime]
    .flatMap((folder) => readdirSync(folder, { withFileTypes: true }))
    .flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : []));
  const shown = [link.state, await link.submit("/doctor"), answers, files, model.requests.map(({ body }) => body)];
  expect(JSON.stringify(shown)).not.toContain(TOPIC);
});

test("a subagent's approval calls once and its end never, with an address that was set while the host ran", async () => {
  const [{ model, sandbox }, inbox] = [await createWorld(), await startInbox()];
  const task = "run touch private-name";
  play(model, {
    go: [delegates({ task, name: "aide" }), "All done"],
    [task]: [shellCall("touch private-name"), "Made", shellCall("touch other"), "Made too"],
  });
  const calls = () => inbox.posts.map(({ headers, body }) => `${headers.title}: ${body.split(".")[0]}`);
  const approveWhenCalled = async (link, prompt) => {
    const before = calls().length;
    const ended = converse(link, prompt);
    const { id } = await nextApproval(link);
    const program = await attach(sandbox, link.state.id, { kind: "api" });
    expect(calls()).toHaveLength(before);
    await link.request("view/presence", { sign: "hidden" });
    await expect.poll(calls).toHaveLength(before + 1);
    await program.request("approval/answer", { id, answer: { kind: "yes" } });
    await ended;
  };

  const lead = await attach(sandbox, "lead");
  await lead.submit("/rename Lead");
  setNotifyUrl(sandbox, inbox.url);
  await approveWhenCalled(lead, "go");
  await onlyLive(sandbox, lead.state.id);
  await expect.poll(calls).toEqual(["Lead: An approval waits for you", "Lead: The turn has ended"]);

  await approveWhenCalled(await attach(sandbox, "lead-aide"), "one more");
  await stopHost(sandbox, "lead-aide");
  expect(calls().slice(2)).toEqual(["lead-aide: An approval waits for you"]);
});

test("in a terminal, any key shows that a failure was seen", async () => {
  const [{ model, sandbox }, inbox] = [await createWorld(), await startInbox()];
  setNotifyUrl(sandbox, inbox.url);
  for (const name of ["seen", "unseen"]) {
    model.reply({ status: 401 });
    const terminal = openTerminal(sandbox, "segue", ["--name", name, "go"]);
    await terminal.waitFor("/retry");
    const watcher = await attach(sandbox, name, { kind: "api" });
    await expect.poll(() => watcher.state.turn).toBe(null);
    if (name === "seen") {
      terminal.type(`${keys.left}x`);
      await expect.poll(() => watcher.state.draft.text).toBe("x");
    }
    process.kill(terminal.pid, "SIGKILL");
    await expect.poll(() => watcher.state.views).toHaveLength(1);
    await stopHost(sandbox, name);
  }
  expect(inbox.posts.map(({ headers }) => headers.title)).toEqual(["unseen"]);
});
