import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { updateToml } from "../../src/config/toml.ts";
import { readRawChatConfig } from "../../src/store/chat-config.ts";
import { DEFAULT_TOOLS } from "../../src/tools/selection.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

async function live(env) {
  const { model, sandbox } = await createWorld(env);
  const view = await attach(sandbox, "c");
  const folder = sandbox.folder("c");
  return { model, view, folder, saved: () => readRawChatConfig(folder).chat.tools };
}

test("/tools all and /tools default undo a selection, and leave no list that gptme would refuse", async () => {
  const { view, saved } = await live();
  for (const word of ["all", "default"]) {
    await view.submit("/tools read-only");
    expect(saved()).toEqual(["read"]);
    await view.submit(`/tools ${word}`);
    expect([view.state.settings.tools, saved()]).toEqual([DEFAULT_TOOLS, undefined]);
  }
  expect(view.state.notices.map(({ text }) => text).slice(-2)).toEqual([
    "Changed tools: read",
    "Changed tools: default",
  ]);
});

test("under TOOL_ALLOWLIST, /tools default is that list and /tools all is every tool", async () => {
  const { view } = await live({ TOOL_ALLOWLIST: "shell" });
  await view.submit("/tools all");
  expect(view.state.settings.tools).toEqual(DEFAULT_TOOLS);
  await view.submit("/tools default");
  expect(view.state.settings.tools).toEqual(["shell"]);
});

test("what another program saves in config.toml is announced once, even when a command comes upon it", async () => {
  const { view, folder } = await live();
  const tools = ["shell", "save", "append", "patch", "mcp", "tmux", "rag"];
  updateToml(join(folder, "config.toml"), ({ chat }) => Object.assign(chat, { tools, model: "local/other" }));
  await view.submit("/effort low");
  await converse(view, "go");
  expect(noticesOf(view).match(/The config has changed.*/g)).toEqual([
    "The config has changed. Tools off: browser, ipython, read, subagent, todo. /tools sets them. Model: local/other.",
  ]);
});

test("a status line of gptme's is shown, and is not sent to the model", async () => {
  const { model, view, folder } = await live();
  await converse(view, "one");
  appendFileSync(join(folder, "conversation.jsonl"), '{"role": "system", "content": "Compacting", "ui_only": true}\n');
  await converse(view, "two");
  expect(view.state.history.messages.map(({ content }) => content)).toContain("Compacting");
  expect(model.requests.at(-1).texts.join()).not.toContain("Compacting");
});

test("gptme's THINKING_EFFORT sets the effort", async () => {
  expect((await live({ GPTME_THINKING_EFFORT: "High" })).view.state.settings.effort).toBe("high");
});
