import { appendFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FolderLock } from "../../src/store/lock.ts";
import { gate } from "../support/model-server.ts";
import { attach, converse, nextApproval } from "../support/view.ts";
import { promptsIn, said, shellCall, untilFile } from "../support/world.ts";
import { at, createServedWorld, gather, listen, openTab } from "./support.ts";

const REPLY = ["generation_started", "generation_progress", "message_added", "generation_complete"];
const TOOL = ["tool_pending", "tool_executing", "tool_output", "message_added", "tool_complete"];
const hosts = (sandbox) => sandbox.daemons().filter(({ conversation }) => conversation);

/** The view is closed, or it would join the next host and keep one alive after a script. */
async function createWithNoHost(sandbox, id) {
  const view = await attach(sandbox, id);
  await view.submit("/exit");
  view.close();
}

test("a client that works as gptme's Python one does holds a chat with an approval, though it listens only after its step", async () => {
  const { model, sandbox, server, call } = await createServedWorld();
  await createWithNoHost(sandbox, "py");
  model.reply({ text: "Writing.", calls: [{ name: "save", input: { path: "a.txt", content: "one\n" } }] }, "Saved.");

  const first = await listen(server, "py");
  const { session: session_id } = first;
  await first.close();
  const step = await call("POST", at("py", "/step"), {
    session_id,
    auto_confirm: false,
    stream: true,
    message: "write a.txt",
  });
  expect(step.status).toBe(200);
  await nextApproval(await attach(sandbox, "py"));

  const events = await listen(server, "py", session_id);
  const { tool_id, tooluse } = await events.next("tool_pending");
  expect(tooluse).toEqual({ tool: "save", args: ["a.txt"], content: "one\n" });
  const edit = { session_id, tool_id, action: "edit", content: "two\n", auto_continue: false };
  expect((await call("POST", at("py", "/tool/confirm"), edit)).status).toBe(200);
  expect((await call("POST", at("py", "/tool/confirm"), edit)).status).toBe(404);
  await events.next("generation_complete", 2);

  expect(events.order()).toEqual(["connected", "message_added", ...REPLY, ...TOOL, ...REPLY]);
  expect(readFileSync(join(sandbox.workspace, "a.txt"), "utf8")).toBe("two\n");
  expect(promptsIn(sandbox.log("py"))).toEqual(["write a.txt"]);
});

test("a client that works as gptme's web UI does holds a chat with an approval from another origin", async () => {
  const origin = "https://chat.example";
  const { model, sandbox, server } = await createServedWorld({}, ["--cors-origin", origin]);
  const ask = async (method, path, json) => {
    const response = await server.fetch(path, {
      method,
      json,
      headers: { origin, "content-type": "application/json" },
    });
    const body = await response.json();
    expect([response.status, response.headers.get("access-control-allow-origin"), body.error], path).toEqual([
      200,
      origin,
      undefined,
    ]);
    return body;
  };
  model.reply({ reasoning: "A file is needed.", text: "Making it.", ...shellCall("touch made") }, "Made.");

  for (const path of [
    "",
    "/user",
    "/user/settings",
    "/models",
    "/providers/health",
    "/tasks",
    "/conversations?paginated=1&limit=20",
  ]) {
    await ask("GET", `/api/v2${path}`);
  }
  const messages = [{ role: "user", content: "make a file", timestamp: new Date().toISOString() }];
  await ask("PUT", at("ui"), { messages, config: { chat: { stream: true, workspace: "." } } });
  const response = await fetch(`${server.url}${at("ui", "/events")}?token=${server.token}`, { headers: { origin } });
  expect(response.headers.get("access-control-allow-origin")).toBe(origin);
  const events = gather(response);
  const { session_id } = await events.next("connected");
  await ask("POST", at("ui", "/step"), {
    session_id,
    branch: "main",
    stream: true,
    max_tokens: 900,
    temperature: 0.25,
  });
  const { tool_id, tooluse } = await events.next("tool_pending");
  expect(tooluse).toEqual({ tool: "shell", args: [], content: "touch made" });
  await ask("POST", at("ui", "/tool/confirm"), { session_id, tool_id, action: "confirm" });
  await events.next("generation_complete", 2);
  await events.next("config_changed");

  // That UI shows a reply twice unless its tokens add up to the message.
  expect(events.text()).toBe(
    events
      .of("generation_complete")
      .map(({ message }) => message.content)
      .join(""),
  );
  expect(events.order()).toEqual(["connected", ...REPLY, ...TOOL, ...REPLY]);
  expect(model.requests[0].body.temperature).toBe(0.25);
  expect(existsSync(join(sandbox.workspace, "made"))).toBe(true);
  const config = await ask("GET", at("ui", "/config"));
  expect((await ask("PATCH", at("ui", "/config"), config)).config).toEqual(config);
  expect((await ask("PATCH", at("ui", "/messages/1?truncate=1"), {})).log).toHaveLength(2);
});

test("listing, reading and listening start no host, and a listener hears a terminal's later turn from its first token", async () => {
  const { model, sandbox, server, call } = await createServedWorld();
  await createWithNoHost(sandbox, "a");
  const early = await listen(server, "a");
  for (const path of [
    "/api/v2/conversations",
    at("a"),
    at("a", "/config"),
    "/api/v2/sessions",
    "/api/segue/conversations/a",
  ]) {
    expect((await call("GET", path)).status).toBe(200);
  }
  expect((await call("POST", at("a", "/interrupt"), { session_id: early.session })).status).toBe(200);
  expect(hosts(sandbox)).toEqual([]);

  const held = gate();
  model.reply({ text: ["First ", "words ", held, "and the rest."] });
  const terminal = await attach(sandbox, "a");
  const turn = converse(terminal, "hello");
  await expect.poll(early.text).toBe("First words ");
  const late = await listen(server, "a");
  expect(late.events[0].generating).toBe(true);
  held.open();
  await turn;
  for (const events of [early, late]) {
    await events.next("generation_complete");
    expect(events.text()).toBe("First words and the rest.");
  }
  expect(early.order()).toEqual(["connected", "message_added", ...REPLY]);

  await call("POST", at("a"), { role: "user", content: "from HTTP" });
  await expect.poll(() => terminal.state.history.messages.at(-1).content).toBe("from HTTP");
  expect(model.requests).toHaveLength(1);
});

test("a listener hears a script's whole run once, and what gptme writes, and its stream ends with the conversation", async () => {
  const { sandbox, server, call } = await createServedWorld();
  await createWithNoHost(sandbox, "a");
  const events = await listen(server, "a");
  expect((await sandbox.run("segue", ["-n", "--name", "a", "quick"])).code).toBe(0);
  await events.next("generation_complete");
  appendFileSync(join(sandbox.folder("a"), "conversation.jsonl"), '{"role": "user", "content": "from gptme"}\n');
  await events.next("message_added", 3);
  expect(events.order()).toEqual(["connected", "message_added", ...REPLY, "message_added"]);
  expect(events.text()).toBe("Echo: quick");

  expect((await call("DELETE", at("a"))).status).toBe(200);
  await expect.poll(() => events.ended).toBe(true);
  expect(existsSync(sandbox.folder("a"))).toBe(false);
});

test("auto_confirm covers only that client's own turn, and an approval answered elsewhere is gone", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld();
  const session_id = await create("a", { auto_confirm: true });
  const events = await listen(server, "a", session_id);
  model.reply(shellCall("touch one"), "Done.", shellCall("touch two"), "Done.");
  await call("POST", at("a"), { role: "user", content: "one" });
  await call("POST", at("a", "/step"), { session_id, message: "one" });
  await events.next("generation_complete", 2);

  const terminal = await attach(sandbox, "a");
  await terminal.submit("two");
  const { tool_id } = await events.next("tool_pending", 2);
  expect(events.of("tool_pending").map(({ auto_confirm }) => auto_confirm)).toEqual([true, false]);
  await terminal.request("approval/answer", { id: tool_id, answer: { kind: "no" } });
  expect((await call("POST", at("a", "/tool/confirm"), { tool_id, action: "confirm" })).status).toBe(404);
  expect(["one", "two"].map((file) => existsSync(join(sandbox.workspace, file)))).toEqual([true, false]);
  expect(promptsIn(sandbox.log("a"))).toEqual(["one", "two"]);
});

test("a host that is killed is an error event, and the next step goes on without running the call again", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld();
  const session_id = await create("a");
  const events = await listen(server, "a", session_id);
  model.reply(shellCall(`echo ran >> runs; ${untilFile("never")}`), "Going on.");
  await call("POST", at("a", "/step"), { session_id, message: "go", auto_confirm: true });
  await expect.poll(() => existsSync(join(sandbox.workspace, "runs"))).toBe(true);
  process.kill(sandbox.hostPid("a"), "SIGKILL");
  expect((await events.next("error")).error).toContain("host ended");

  expect((await call("POST", at("a", "/step"), { session_id })).status).toBe(200);
  await events.next("generation_complete", 2);
  expect(events.of("message_added").map(({ message }) => `${message.role}: ${message.content}`)).toEqual(
    said(sandbox.log("a")),
  );
  expect(readFileSync(join(sandbox.workspace, "runs"), "utf8")).toBe("ran\n");
});

test("while gptme holds the lock a conversation can be read, and every write gets 409", async () => {
  const { sandbox, server, call } = await createServedWorld();
  const folder = sandbox.recorded("rename");
  const lock = new FolderLock(folder);
  onTestFinished(() => lock.release());
  const before = sandbox.log("rename");

  expect((await call("GET", at("rename"))).body.log).toHaveLength(before.length);
  const locked = { status: 409, body: { error: expect.stringContaining(`PID ${process.pid}`) } };
  expect(await call("POST", at("rename"), { role: "user", content: "x" })).toEqual(locked);
  expect(await call("DELETE", at("rename"))).toEqual(locked);
  await expect(openTab(server, "rename")).rejects.toMatchObject({ kind: "locked" });
  expect(sandbox.log("rename")).toEqual(before);
});

test("--model and --tools are defaults, and a config change cannot widen the allowed hosts", async () => {
  const { sandbox, call, create } = await createServedWorld({}, ["--model", "local/other", "--tools", "read"]);
  await create("a", { config: { chat: { allow_hosts: ["a.example"] } } });
  await call("PATCH", at("a", "/config"), { chat: { allow_hosts: ["b.example"] }, env: { ALLOW_HOSTS: "b.example" } });
  expect((await attach(sandbox, "a")).state.settings).toMatchObject({
    model: "local/other",
    tools: ["read"],
    allowHosts: ["a.example"],
  });
  expect((await call("POST", at("a"), { role: "user", content: "/help" })).body.output).toContain("/undo");
});

test("pages of the list hold each conversation once, also one that cannot be read", async () => {
  const { sandbox, call } = await createServedWorld();
  const ids = ["rename", "thinking", "declined", "undo-edit", "interrupted"];
  for (const id of ids) sandbox.recorded(id);
  sandbox.write(join(sandbox.folder("rename"), "config.toml"), "[chat");
  const listed = [];
  for (let cursor = ""; cursor !== null; ) {
    const { body } = await call(
      "GET",
      `/api/v2/conversations?paginated=1&limit=2&cursor=${encodeURIComponent(cursor)}`,
    );
    listed.push(...body.conversations.map(({ id }) => id));
    cursor = body.next_cursor;
  }
  expect(listed.sort()).toEqual(ids.sort());
  expect((await call("GET", "/api/v2/conversations?search=THINK")).body.map(({ id }) => id)).toEqual(["thinking"]);
});

test("a step and a message's deletion sent together, 40 times, happen in order, and a late deletion gets 409", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld();
  const session_id = await create("a", { prompt: "Be brief.", messages: [{ role: "user", content: "keep" }] });
  await listen(server, "a", session_id);
  const statuses = new Set();
  for (let round = 0; round < 40; round++) {
    expect((await call("POST", at("a"), { role: "user", content: "drop" })).status).toBe(200);
    model.reply({ text: ["Reply", gate()] });
    const stepping = call("POST", at("a", "/step"), { session_id });
    // The step's head start varies from none to the whole way.
    if (round % 4 === 3) await stepping;
    else for (let trips = round % 4; trips > 0; trips--) await call("GET", "/api/v2/version");
    const [stepped, removed] = await Promise.all([stepping, call("DELETE", at("a", "/messages/2"))]);
    await call("POST", at("a", "/interrupt"), { session_id });

    statuses.add(removed.status);
    expect(stepped.status).toBe(200);
    const prompts = removed.status === 200 ? ["keep"] : ["keep", "drop"];
    expect(said(sandbox.log("a"))).toEqual([
      ...prompts.map((text) => `user: ${text}`),
      "assistant: Reply [INTERRUPTED]",
    ]);
    expect(model.requests.at(-1).texts.join().includes("drop")).toBe(removed.status === 409);
    expect((await call("PATCH", at("a", "/messages/1?truncate=1"))).status).toBe(200);
    // Each edit's reply carries all backups so far.
    rmSync(join(sandbox.folder("a"), "branches"), { recursive: true });
  }
  expect([...statuses].filter((status) => status !== 200)).toEqual([409]);
});

test("one server carries 20 streaming conversations with 5 viewers each, and drops nothing", async () => {
  const { model, server, call, create } = await createServedWorld();
  const ids = Array.from({ length: 20 }, (_, index) => `c${index}`);
  const words = (id) => Array.from({ length: 100 }, (_, index) => `${id}-${index} `);
  const allStreaming = gate();
  const reply = ({ texts }) => ({ text: [...words(texts.at(-1)).toSpliced(1, 0, allStreaming), "end"] });
  model.reply(...ids.map(() => reply));

  const viewers = await Promise.all(
    ids.map(async (id) => {
      const session_id = await create(id, { prompt: "Be brief.", config: { chat: { name: id } } });
      const streams = await Promise.all([1, 2, 3].map(() => listen(server, id)));
      const tabs = await Promise.all([1, 2].map(() => openTab(server, id)));
      const heard = tabs.map(() => []);
      for (const [index, tab] of tabs.entries())
        tab.subscribe((event) => event.type === "reply/grew" && heard[index].push(event.text));
      expect((await call("POST", at(id, "/step"), { session_id, message: id })).status).toBe(200);
      return { id, streams, heard };
    }),
  );
  await expect.poll(() => model.requests.length).toBe(20);
  allStreaming.open();
  for (const { id, streams, heard } of viewers) {
    const texts = () => [...streams.map((stream) => stream.text()), ...heard.map((pieces) => pieces.join(""))];
    await expect.poll(texts).toEqual(Array(5).fill(`${words(id).join("")}end`));
  }
});

test("confirming a call that needed no approval succeeds, even late, and step_complete ends each turn", async () => {
  const { model, server, call, create } = await createServedWorld();
  const session_id = await create("a");
  const events = await listen(server, "a", session_id);
  model.reply(shellCall("pwd"), "Done.", { status: 400 });
  await call("POST", at("a", "/step"), { session_id, message: "go" });
  await events.next("step_complete");
  expect(events.of("generation_complete")).toHaveLength(2);

  const { tool_id, auto_confirm } = await events.next("tool_pending");
  const answer = (action) => call("POST", at("a", "/tool/confirm"), { tool_id, action });
  expect([auto_confirm, (await answer("confirm")).status]).toEqual([true, 200]);
  expect(await answer("skip")).toEqual({ status: 404, body: { error: expect.stringContaining("needed no approval") } });
  expect(events.of("tool_executing")).toHaveLength(1);

  await call("POST", at("a", "/step"), { session_id, message: "fail" });
  await events.next("step_complete", 2);
  expect(events.of("error")).toHaveLength(1);
});
