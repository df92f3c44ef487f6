import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate, startModelServer } from "../support/model-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, command, converse, editWith, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, said } from "../support/world.ts";

/** Answers a view's questions in order, and gives the list that they are recorded in. */
function answerWith(view, ...answers) {
  const asked = [];
  view.handlers.ask = async (question) => asked.push(question) && (answers.shift() ?? null);
  return asked;
}

test("every command that /help lists completes, and the ones that only show something leave the log alone", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const listed = (await command(view, "/help")).match(/^\/\w+/gm);
  const { items } = await view.request("input/complete", { text: "/" });
  expect(new Set(items.map(({ value }) => value))).toEqual(new Set(listed));

  const shown = {
    model: "local/mock",
    models: "tour",
    tools: "browser",
    approvals: "ask",
    tokens: "Context",
    diff: "changed no file",
    queue: "empty",
    workspace: sandbox.workspace,
    doctor: "local/mock answers",
    "log --hidden": "system:",
  };
  for (const [name, text] of Object.entries(shown)) expect(await command(view, `/${name}`)).toContain(text);
  expect(sandbox.log("c")).toHaveLength(1);
});

test("completion offers targets, models and paths", async () => {
  const { sandbox } = await createWorld();
  sandbox.write("src/main.js", "");
  const view = await attach(sandbox, "c");
  const completed = async (text) => {
    const { from, items } = await view.request("input/complete", { text });
    return items.map(({ value }) => text.slice(0, from) + value);
  };
  expect(await completed("/restart ")).toEqual(["/restart cli", "/restart tui", "/restart web"]);
  expect(await completed("/model loc")).toContain("/model local/mock");
  expect(await completed("look at s")).toEqual(["look at src/"]);
  expect(await completed("@src/m")).toEqual(["@src/main.js"]);
});

test("a wrong command or argument is refused and changes nothing, and a path is a prompt", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await expect(view.submit("/restrat")).rejects.toThrow("Did you mean /restart");
  await expect(view.submit("/restart gui")).rejects.toThrow("Usage: /restart [cli|tui|web]");
  await expect(view.submit("/model nope/x")).rejects.toThrow("nope");
  await expect(view.submit("/undo many")).rejects.toThrow("Usage: /undo [count]");
  model.reply({ text: ["a", gate()] });
  await view.submit("/no/such/file is missing");
  await expect(view.submit("/undo")).rejects.toThrow("wait for the turn");
  expect([view.state.settings.model, promptsIn(sandbox.log("c"))]).toEqual([
    "local/mock",
    ["/no/such/file is missing"],
  ]);
});

test("/model changes the provider mid-conversation", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "one");
  await view.submit("/model anthropic/claude-sonnet-4-5");
  await converse(view, "two");
  expect(model.requests[1].wire).not.toBe(model.requests[0].wire);
  expect(model.requests[1].texts).toEqual(expect.arrayContaining(["one", "Echo: one", "two"]));
});

test("/undo removes exactly n messages and /edit changes one, each after a backup", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "one");
  await converse(view, "two");
  await view.submit("/undo 2");
  expect(noticesOf(view)).toContain("Files stay as they are");
  await editWith(view, "/edit", "uno\n");
  expect(said(sandbox.log("c"))).toEqual(["user: uno", "assistant: Echo: one"]);
  await converse(view, "/retry");

  expect(said(view.state.history.messages)).toEqual(["user: uno", "assistant: Echo: uno"]);
  expect(readFileSync(join(sandbox.folder("c"), "branches/main-undo-0.jsonl"), "utf8")).toContain("Echo: two");
  await view.submit("/undo 99");
  expect(sandbox.log("c")).toHaveLength(1);
});

test("/new, /fork, /resume, /rename and /delete work on whole conversations", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { model: "local/chosen" } });
  await converse(view, "one");
  await view.submit("/rename A better title");
  expect(view.state.settings.title).toBe("A better title");
  expect((await view.submit("/fork copy")).action).toEqual({ type: "open", conversation: "copy" });
  await expect(view.submit("/fork copy")).rejects.toThrow("already");
  expect(sandbox.log("copy")).toEqual(sandbox.log("c"));
  await view.submit("/new blank");
  expect((await view.submit("/resume blank")).action).toEqual({ type: "open", conversation: "blank" });
  const blank = await attach(sandbox, "blank");
  expect([blank.state.settings.model, said(blank.state.history.messages)]).toEqual(["local/chosen", []]);

  answerWith(view, "no", "yes", "yes");
  await view.submit("/delete copy");
  expect(existsSync(sandbox.folder("copy"))).toBe(true);
  await view.submit("/delete copy");
  expect((await view.submit("/delete")).action).toEqual({ type: "leave" });
  expect(["c", "copy", "blank"].filter((id) => existsSync(sandbox.folder(id)))).toEqual(["blank"]);
});

test("/diff shows the agent's edits, and /export writes a file or hands the browser one", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("a.txt", "old\n");
  model.reply({ calls: [{ name: "save", input: { path: "a.txt", content: "new\n" } }] }, "Saved <b>it</b>.");
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await converse(view, "go");
  expect(await command(view, "/diff")).toContain("-old\n+new");

  await view.submit("/export out.md");
  expect(readFileSync(join(sandbox.workspace, "out.md"), "utf8")).toContain("Saved");
  const { action } = await (await attach(sandbox, "c", { kind: "web" })).submit("/export");
  expect(action).toMatchObject({ type: "download", name: "c.html", text: expect.stringContaining("&lt;b&gt;") });
});

test("!command runs in the agent's shell with no approval and no request, and the model sees it later", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "!X=4");
  await converse(view, "/shell echo $((X * 11))");
  expect(model.requests).toHaveLength(0);
  await converse(view, "and?");
  expect(model.requests[0].texts.join()).toContain("44");
});

test("with no model, the set-up tries the answers, saves only ones that work, and keeps them private", async () => {
  const model = await startModelServer();
  const sandbox = await createSandbox({ ANTHROPIC_BASE_URL: model.env.ANTHROPIC_BASE_URL });
  model.reply({ status: 401 }, "OK");
  const view = await attach(sandbox, "c");
  const asked = answerWith(view, "anthropic", "wrong-key", "anthropic", " right-key ");
  await view.request("view/greet", {});
  await expect.poll(() => view.state.settings.model).toMatch(/^anthropic\//);

  expect(noticesOf(view)).toMatch(/^No model is set[\s\S]*Nothing was saved/);
  expect(asked[1].secret).toBe(true);
  const file = join(sandbox.places.config, "config.local.toml");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(file, "utf8")).toContain('"right-key"');
  await converse(view, "hi");
  expect(model.requests.at(-1).headers["x-api-key"]).toBe("right-key");
  await converse(view, "!env");
  expect(JSON.stringify(sandbox.log("c"))).not.toContain("right-key");
});

test("a workspace's command runs only once it is trusted, -y or not", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("gptme.toml", '[prompt]\ncontext_cmd = "echo FROM-$((6*7))"\n');
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  const asked = answerWith(view, "no", "yes");
  await view.request("view/greet", {});
  await expect.poll(() => noticesOf(view)).toContain("untrusted");
  await converse(view, "one");
  await view.submit("/trust");
  await converse(view, "two");

  expect(asked[0].text).toContain("echo FROM-");
  expect(model.requests.map(({ texts }) => texts[0].includes("FROM-42"))).toEqual([false, true]);
});

test("when the saved workspace is gone, no means that nothing runs until another is chosen", async () => {
  const { sandbox } = await createWorld();
  sandbox.recorded("native-tools");
  const view = await attach(sandbox, "native-tools");
  const asked = answerWith(view, "no");
  await view.request("view/greet", {});
  await expect.poll(() => asked[0]?.text).toContain(sandbox.workspace);
  await view.request("host/status", {});
  await expect(view.submit("hi")).rejects.toThrow("/workspace DIR");
  await view.submit("/workspace .");
  expect(await converse(view, "hi")).toEqual({ kind: "done" });
});

test("/export asks before it replaces a file", async () => {
  const { sandbox } = await createWorld();
  const file = sandbox.write("README.md", "mine");
  const view = await attach(sandbox, "c");
  view.handlers.ask = async () => "no";
  expect([await command(view, "/export README.md"), readFileSync(file, "utf8")]).toEqual(["Not exported.", "mine"]);
});
