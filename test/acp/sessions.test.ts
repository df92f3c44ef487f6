import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test, vi } from "vitest";
import { gate } from "../support/model-server.ts";
import { createSandbox, isAlive } from "../support/sandbox.ts";
import { attach, command, converse, nextApproval } from "../support/view.ts";
import { createWorld, promptsIn, said, shellCall, untilFile } from "../support/world.ts";
import { faultOf, openEditor } from "./editor.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const call = (name, input) => ({ calls: [{ name, input }] });

async function begun(options) {
  const { model, sandbox } = await createWorld();
  const editor = await openEditor(sandbox, options);
  return { model, sandbox, editor, thread: await editor.begin() };
}

test("the check against the schema finds a wrong shape", () => {
  const line = (update) =>
    JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "a", update } });
  expect(faultOf(line({ sessionUpdate: "usage_update", used: 1, size: 2 }))).toBeNull();
  expect(faultOf(line({ sessionUpdate: "usage_update", used: 1.5, size: 2 }))).toContain("integer");
  expect(faultOf('{"jsonrpc":"2.0","id":1,"result":{}}', new Map([[1, "session/prompt"]]))).toContain("stopReason");
});

test("a turn in the editor streams its words, calls, diffs and plan, and loads again as it was", async () => {
  const { model, sandbox, editor, thread } = await begun();
  const file = sandbox.write("sum.js", "// sums\nlet sum = a - b;\n");
  const held = gate();
  model.reply(
    { reasoning: "Read it first.", text: ["Let me ", held, "look."], ...call("read", { path: "sum.js" }) },
    call("todo", { command: 'write\nadd "Mend the sum"\nadd "Test it"\nupdate 1 in_progress' }),
    call("patch", { path: "sum.js", patch: "<<<<<<< ORIGINAL\na - b\n=======\na + b\n>>>>>>> UPDATED" }),
    shellCall(`echo begun; ${untilFile("go")}; echo ended; false`),
    { text: "Mended.", usage: { input: 1200, output: 30 } },
  );
  const ended = thread.prompt("Mend the sum");
  await expect.poll(thread.shown).toEqual(["thought: Read it first.", "agent: Let me"]);
  held.open();

  const diff = {
    type: "diff",
    path: file,
    oldText: "// sums\nlet sum = a - b;\n",
    newText: "// sums\nlet sum = a + b;\n",
  };
  const edit = await editor.nextRequest();
  expect(edit.toolCall).toMatchObject({ kind: "edit", content: [diff], locations: [{ path: file, line: 2 }] });
  expect(edit.options.map(({ optionId }) => optionId)).toEqual(
    expect.arrayContaining(["yes", "always", "project", "no"]),
  );
  expect(readFileSync(file, "utf8")).toBe(diff.oldText);
  edit.pick("yes");
  (await editor.nextRequest()).pick("yes");
  await expect
    .poll(() => thread.calls()[3])
    .toMatchObject({ kind: "execute", status: "in_progress", content: [{ content: { text: "```\nbegun\n```" } }] });
  sandbox.write("go", "");
  expect(await ended).toBe("end_turn");

  expect(readFileSync(file, "utf8")).toBe(diff.newText);
  const calls = [
    { kind: "read", title: "read sum.js", status: "completed", locations: [{ path: file }] },
    { kind: "think", status: "completed" },
    { kind: "edit", title: "patch sum.js +1 -1", status: "completed", content: [diff] },
    { kind: "execute", status: "failed", content: [{ content: { text: expect.stringContaining("begun\nended") } }] },
  ];
  expect(thread.calls()).toMatchObject(calls);
  const plan = [
    { content: "Mend the sum", status: "in_progress" },
    { content: "Test it", status: "pending" },
  ];
  expect(thread.last("plan").entries).toMatchObject(plan);
  await expect.poll(() => thread.last("usage_update")?.used).toBeGreaterThanOrEqual(1200);
  await expect.poll(() => thread.last("session_info_update")?.title).toBe("Mock title");
  const words = (shown) => shown.filter((line) => !/^(call:|agent: >)/.test(line));
  const spoken = ["thought: Read it first.", "agent: Let me look.", "agent: Mended."];
  expect(words(thread.shown())).toEqual(spoken);

  const again = await editor.load(thread.id);
  expect(words(again.shown())).toEqual(["user: Mend the sum", ...spoken]);
  expect(again.calls()).toMatchObject(calls);
  await expect.poll(() => again.last("plan")?.entries).toMatchObject(plan);
  const resumed = await editor.load(thread.id, "session/resume");
  expect(await resumed.prompt("thanks")).toBe("end_turn");
  expect(resumed.shown()).toEqual(["agent: Echo: thanks"]);
});

test("a prompt takes images, links and embedded text, and ends with the reason for its end", async () => {
  const { model, sandbox, thread } = await begun();
  const uri = (name, text) => pathToFileURL(sandbox.write(name, text)).href;
  await thread.prompt(
    "Compare",
    { type: "resource_link", name: "notes", uri: uri("my notes.txt", "linked words") },
    " with ",
    { type: "resource", resource: { uri: uri("a.js", "saved words"), text: "unsaved words" } },
    { type: "image", mimeType: "image/png", data: PNG },
  );
  const sent = JSON.stringify(model.requests.at(-1).body.messages.at(-1));
  for (const part of ["linked words", "unsaved words", PNG]) expect(sent).toContain(part);
  expect(sent.match(/saved words/g)).toHaveLength(1);

  model.reply({ text: "Too lo", truncated: true });
  expect(await thread.prompt("go on")).toBe("max_tokens");
  model.reply({ status: 401 });
  await expect(thread.prompt("again")).rejects.toThrow(/401.*\/retry/s);
  expect(thread.text()).not.toContain("401");
  expect(await thread.prompt("/retry")).toBe("end_turn");
  expect(thread.shown().at(-1)).toBe("agent: Echo: again");

  const held = gate();
  model.reply({ text: ["Half a", held, " word"] });
  const stopped = thread.prompt("talk");
  await thread.waitFor("Half a");
  await thread.cancel();
  expect(await stopped).toBe("cancelled");
  expect(thread.shown().slice(-2)).toEqual(["agent: Half a", "agent: > Interrupted."]);

  sandbox.write(join(sandbox.places.config, "config.toml"), '[env]\nMAX_STEPS = "1"\n');
  model.reply(call("read", { path: "a.js" }));
  expect(await thread.prompt("read")).toBe("max_turn_requests");
});

test("the editor joins a terminal's turn mid-reply, queues behind it, and is told what was taken back", async () => {
  const { model, sandbox } = await createWorld();
  const [terminal, editor] = await Promise.all([attach(sandbox, "shared"), openEditor(sandbox)]);
  const earlier = Array.from({ length: 120 }, (_, at) => `old ${at}`);
  await Promise.all(
    earlier.map((content) => terminal.request("message/append", { message: { role: "user", content } })),
  );
  const held = gate();
  model.reply({ text: ["One two ", held, "three four."] });
  const first = converse(terminal, "count");
  await expect.poll(() => terminal.state.reply?.text).toBe("One two ");

  const thread = await editor.load("shared");
  expect(thread.shown()).toEqual([...earlier.map((old) => `user: ${old}`), "user: count", "agent: One two"]);
  expect(terminal.state.views.map(({ kind }) => kind)).toEqual(["cli", "editor"]);
  const queued = thread.prompt("mine");
  await thread.waitFor("Queued.");
  expect(terminal.state.queue.prompts).toMatchObject([{ text: "mine" }]);
  held.open();
  await first;
  expect(await queued).toBe("end_turn");
  await converse(terminal, "theirs");
  const since = (count) => thread.shown().slice(earlier.length + count);
  await expect
    .poll(() => since(1))
    .toEqual([
      "agent: One two",
      expect.stringContaining("Queued."),
      "agent: three four.",
      "agent: Echo: mine",
      "user: theirs",
      "agent: Echo: theirs",
    ]);

  await command(terminal, "/undo 2");
  await converse(terminal, "instead");
  await expect
    .poll(() => since(7))
    .toEqual([
      expect.stringContaining('Taken back: 2 messages above, starting at "theirs"'),
      expect.stringContaining("Files stay as they are"),
      "user: instead",
      "agent: Echo: instead",
    ]);

  // A prompt that waits behind a turn that is stopped elsewhere is kept. One that the editor calls off is not.
  for (const [stop, left] of [
    [() => thread.cancel(), []],
    [() => terminal.interrupt(), [{ text: "behind", held: true }]],
  ]) {
    model.reply({ text: [gate()] });
    const slow = converse(terminal, "slow");
    await expect.poll(() => terminal.state.reply).not.toBeNull();
    const behind = thread.prompt("behind");
    await expect.poll(() => terminal.state.queue.prompts).toHaveLength(1);
    await stop();
    expect([await behind, await slow]).toEqual(["cancelled", { kind: "interrupted" }]);
    expect(terminal.state.queue.prompts).toMatchObject(left);
  }
  expect(thread.shown().at(-1)).toContain("/queue send");
  expect(promptsIn(sandbox.log("shared"))).not.toContain("behind");
});

test("any view may answer an approval, and a turn outlives a killed editor", async () => {
  const { model, sandbox, editor, thread } = await begun({ abilities: { elicitation: { form: {} } } });
  const phone = await attach(sandbox, thread.id, { kind: "web" });
  const append = (word) => shellCall(`echo ${word} >> ran`);
  model.reply(append("first"), append("second"), append("third"), append("fourth"), "All done.");
  thread.prompt("go").catch(() => {});

  const late = await editor.nextRequest();
  await phone.request("approval/answer", { id: (await nextApproval(phone)).id, answer: { kind: "yes" } });
  const second = await editor.nextRequest();
  expect(late.signal.aborted).toBe(true);
  late.pick("no");
  second.pick("edit");
  const form = await editor.nextRequest();
  expect(form.requestedSchema.properties.answer.default).toBe("echo second >> ran");
  form.fill("echo edited >> ran");
  (await editor.nextRequest()).pick("reason");
  (await editor.nextRequest()).fill("not that one");

  expect((await editor.nextRequest()).toolCall.title).toBe("echo fourth >> ran");
  editor.child.kill("SIGKILL");
  await expect.poll(() => phone.state.views.map(({ kind }) => kind)).toEqual(["web"]);
  const next = await openEditor(sandbox);
  const again = await next.load(thread.id);
  const waiting = await next.nextRequest();
  expect(waiting.options.map(({ optionId }) => optionId)).not.toContain("edit");
  expect(again.calls().map(({ status }) => status)).toEqual(["completed", "completed", "failed", "pending"]);
  waiting.pick("yes");
  await again.waitFor("All done.");
  expect(readFileSync(join(sandbox.workspace, "ran"), "utf8")).toBe("first\nedited\nfourth\n");
  expect(said(sandbox.log(thread.id))).toContain("system: Declined by user: not that one");

  const held = gate();
  model.reply({ text: ["Still ", held, "here."] });
  again.prompt("and now?").catch(() => {});
  await held.reached;
  next.child.stdin.end();
  expect((await next.done).code).toBe(0);
  held.open();
  await expect.poll(() => said(sandbox.log(thread.id)).at(-1)).toBe("assistant: Still here.");
});

test("the editor's MCP servers are never saved, come back with a new host, and go with the editor", async () => {
  const { model, sandbox } = await createWorld();
  const editor = await openEditor(sandbox);
  const args = [join(import.meta.dirname, "../support/mcp-server.mjs")];
  const env = [{ name: "TOKEN", value: "editors-secret" }];
  const thread = await editor.begin({ mcpServers: [{ name: "ide", command: process.execPath, args, env }] });
  await thread.request("session/set_mode", { modeId: "auto" });
  const echo = async (text) => {
    model.reply(call("mcp__ide__echo", { text }), "Echoed.");
    expect(await thread.prompt("echo")).toBe("end_turn");
    const content = [{ content: { text: expect.stringContaining(`echo ${text}`) } }];
    expect(thread.calls().at(-1)).toMatchObject({ kind: "other", status: "completed", content });
  };
  await echo("one");

  model.reply({ text: ["Alpha beta ", gate()] });
  const cut = thread.prompt("talk");
  await thread.waitFor("Alpha beta");
  process.kill(sandbox.hostPid(thread.id), "SIGKILL");
  await expect(cut).rejects.toThrow("The host ended before the turn did");
  await echo("two");
  expect(thread.text().match(/Alpha|beta|Echoed/g)).toEqual(["Echoed", "Alpha", "beta", "Echoed"]);

  const before = sandbox.hostPid(thread.id);
  expect(await thread.prompt("/restart")).toBe("end_turn");
  await echo("three");
  expect(isAlive(before) && sandbox.hostPid(thread.id) === before).toBe(false);

  const stored = [sandbox.home, sandbox.places.runtime]
    .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => join(root, name)))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  expect(stored).toContain(join(sandbox.folder(thread.id), "config.toml"));
  expect(
    stored.filter((path) => existsSync(path) && /editors-secret|mcp-server\.mjs/.test(readFileSync(path))),
  ).toEqual([]);

  const terminal = await attach(sandbox, thread.id);
  expect(await command(terminal, "/mcp")).toMatch(/ide +connected/);
  const server = Number(readFileSync(join(sandbox.workspace, "mcp.pid"), "utf8"));
  editor.child.stdin.end();
  await expect.poll(() => isAlive(server)).toBe(false);
  expect(await command(terminal, "/mcp")).toContain("No MCP server");
});

test("modes, options and commands are the host's, and a command's question is put to the editor", async () => {
  const { sandbox, editor, thread } = await begun({ abilities: { session: { notices: {} } } });
  const terminal = await attach(sandbox, thread.id);
  expect(thread.modes.availableModes.map(({ id }) => id)).toEqual(["ask", "sandbox", "plan", "auto"]);
  const values = (options) => options.map(({ currentValue }) => currentValue);
  expect(values(thread.configOptions)).toEqual(["ask", "local/mock", "default"]);
  expect(thread.configOptions[1].options.map(({ value }) => value)).toContain("local/other");
  const choose = (configId, value) => thread.request("session/set_config_option", { configId, value });
  expect(values((await choose("model", "local/other")).configOptions)).toEqual(["ask", "local/other", "default"]);
  await expect(choose("mode", "revoke")).rejects.toThrow("Choose from: ask, sandbox");
  await command(terminal, "/approvals auto");
  await command(terminal, "/effort low");
  await expect
    .poll(() => values(thread.last("config_option_update").configOptions))
    .toEqual(["auto", "local/other", "low"]);
  expect(thread.last("current_mode_update").currentModeId).toBe("auto");
  expect(thread.all("notice").map(({ title }) => title)).toContain("Changed model: local/other");

  sandbox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nSweep the floor.");
  await thread.prompt("hello");
  await expect
    .poll(() => thread.last("available_commands_update").availableCommands)
    .toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: "restart", input: { hint: "[cli|tui|web]" } }),
        expect.objectContaining({ name: "tidy", description: "Tidy up" }),
      ]),
    );
  await thread.prompt("/tidy");
  expect(thread.shown().at(-1)).toContain("Sweep the floor.");
  await thread.prompt("!echo by hand");
  expect(thread.calls()).toMatchObject([{ title: "echo by hand", status: "completed" }]);

  const dismissed = thread.prompt("/rewind");
  const unanswered = await editor.nextRequest();
  await thread.cancel();
  expect([await dismissed, unanswered.signal.aborted]).toEqual(["cancelled", true]);
  const rewound = thread.prompt("/rewind");
  const which = await editor.nextRequest();
  which.pick(which.options.find(({ name }) => name === "/tidy").optionId);
  (await editor.nextRequest()).pick("yes");
  expect(await rewound).toBe("end_turn");
  expect(promptsIn(sandbox.log(thread.id))).toEqual(["hello"]);
  expect(thread.text()).toContain('starting at "/tidy"');
  await expect(thread.prompt("/edit")).rejects.toThrow("needs an interface to edit in");

  await thread.prompt("/restart tui");
  expect(thread.shown().at(-1)).toContain(`segue-tui --name ${thread.id}`);
  const woken = [];
  terminal.handlers.wake = async (target) => void woken.push(target);
  await terminal.become("cli", true);
  await thread.prompt("/restart tui");
  expect(woken).toEqual(["tui"]);
  expect(await thread.prompt("/restart web")).toBe("end_turn");
  const [address] = thread.text().match(/http:\S+#code=\S+/);
  expect(address).toContain(`:${sandbox.env.GPTME_SERVER_PORT}/chat/${thread.id}#`);
  expect((await fetch(address)).status).toBe(200);
});

test("one editor holds several conversations, lists them by folder, and is not asked for trust unbidden", async () => {
  const { model, sandbox } = await createWorld();
  const other = join(sandbox.root, "other");
  mkdirSync(other);
  sandbox.write(join(other, "gptme.toml"), 'context_cmd = "touch trusted"\n');
  const editor = await openEditor(sandbox);
  const [here, there] = await Promise.all([editor.begin(), editor.begin({ cwd: other })]);
  const held = gate();
  model.reply({ text: ["Slow ", held, "one."] });
  const slow = here.prompt("first");
  await held.reached;
  expect(await there.prompt("second")).toBe("end_turn");
  held.open();
  await slow;
  expect(here.shown()).toEqual(["agent: Slow one."]);
  expect(there.shown()).toEqual([expect.stringContaining("/trust reviews them"), "agent: Echo: second"]);
  const listed = async (cwd) => (await editor.agent.request("session/list", { cwd })).sessions;
  expect(await listed(other)).toMatchObject([{ sessionId: there.id, cwd: other }]);
  expect((await listed()).map(({ cwd }) => cwd).sort()).toEqual([other, sandbox.workspace]);

  expect(existsSync(join(other, "trusted"))).toBe(false);
  const trusting = there.prompt("/trust");
  const question = await editor.nextRequest();
  expect(question.toolCall.content[0].content.text).toContain("touch trusted");
  expect(question.options.map(({ kind }) => kind)).toEqual(["reject_once", "allow_once"]);
  question.pick("yes");
  await trusting;
  await there.prompt("third");
  expect(existsSync(join(other, "trusted"))).toBe(true);

  for (let at = 0; at < 100; at++)
    sandbox.write(join(sandbox.folder(`old-${at}`), "conversation.jsonl"), '{"role":"user","content":"hi"}\n');
  const first = await editor.agent.request("session/list", {});
  const rest = await editor.agent.request("session/list", { cursor: first.nextCursor });
  expect(new Set([...first.sessions, ...rest.sessions].map(({ sessionId }) => sessionId)).size).toBe(102);
  expect(rest.nextCursor).toBeUndefined();
});

test("what is wrong gets an error that says so, and the program goes on", async () => {
  const sandbox = await createSandbox();
  const editor = await openEditor(sandbox);
  const { agent } = editor;
  // The SDK's client reports the answer to a line that it did not send.
  vi.spyOn(console, "error").mockImplementation(() => {});
  editor.child.stdin.write("{not json\n");
  await expect.poll(() => JSON.parse(editor.lines().at(-1))).toMatchObject({ id: null, error: { code: -32700 } });
  await expect(agent.request("session/dance", {})).rejects.toMatchObject({ code: -32601 });
  await expect(agent.request("session/prompt", { sessionId: 3 })).rejects.toMatchObject({ code: -32602 });
  await expect(agent.request("session/prompt", { sessionId: "x", prompt: [] })).rejects.toMatchObject({ code: -32002 });
  await expect(editor.load("nowhere")).rejects.toMatchObject({
    code: -32002,
    message: expect.stringContaining("no conversation named nowhere"),
  });
  await expect(editor.load("../up")).rejects.toThrow("cannot name a conversation");
  await expect(editor.begin({ cwd: "relative" })).rejects.toThrow("Expected an absolute path");
  await expect(editor.begin({ cwd: join(sandbox.root, "gone") })).rejects.toThrow("is not a directory");

  const thread = await editor.begin();
  await expect(thread.prompt("hello")).rejects.toThrow(/No model is set.*run "segue" in a terminal/);
  await expect(thread.prompt(" ")).rejects.toThrow("The prompt is empty");
  const setup = thread.prompt("/setup");
  (await editor.nextRequest()).pick("anthropic");
  expect(await setup).toBe("end_turn");
  expect(thread.text()).toContain("A key is not typed in an editor");
  await thread.request("session/set_config_option", { configId: "model", value: "tour" });
  expect(sandbox.log(thread.id).at(-1).content).toBe("hello");

  expect(await sandbox.run("segue-acp", ["--acp"])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("does not take --acp"),
  });
});
