import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readChatConfig, readRawChatConfig } from "../../src/store/chat-config.ts";
import { modeOf, storeWith } from "./support.ts";

async function withConfig(text) {
  const { sandbox, store } = await storeWith();
  const file = join(store.folder, "config.toml");
  if (text !== undefined) sandbox.write(file, text);
  return {
    sandbox,
    store,
    file,
    read: () => readChatConfig(sandbox.places, store.folder),
    raw: () => readRawChatConfig(store.folder),
  };
}

test("every setting is saved under one of gptme's keys, or in [env], and is read back", async () => {
  const { sandbox, store, read, raw } = await withConfig();
  const same = { name: "né", model: "a/b", tools: ["shell"], stream: false, temperature: 0.5 };
  const changes = {
    ...same,
    ...{
      toolFormat: "xml",
      topP: 1,
      maxTokens: 9,
      systemPrompt: "a\nb",
      allowHosts: ["a.com", "*.b.com"],
      effort: "high",
    },
    ...{ workspace: join(sandbox.home, "プロジェクト"), agentPath: "/agent" },
  };
  store.updateConfig(changes);
  expect(read()).toMatchObject(changes);
  expect(raw()).toEqual({
    chat: {
      ...same,
      tool_format: "xml",
      top_p: 1,
      max_tokens: 9,
      system_prompt: "a\nb",
      workspace: "~/プロジェクト",
      agent: "/agent",
    },
    env: { ALLOW_HOSTS: "a.com,*.b.com", REASONING_EFFORT: "high" },
  });
  store.updateConfig({ allowHosts: [], tools: [] });
  expect(read()).toMatchObject({ allowHosts: [], tools: [] });
});

test("with no config.toml nothing is set, but for the workspace that the link names", async () => {
  const { sandbox, store, read } = await withConfig();
  expect(read()).toEqual({ env: {}, mcp: { servers: [] } });
  symlinkSync(sandbox.workspace, join(store.folder, "workspace"));
  expect(read().workspace).toBe(sandbox.workspace);
});

test.each([
  ['[chat]\ntools = "shell"', "chat.tools must be a list in brackets"],
  ['[chat]\nstream = "yes"', "chat.stream must be true or false"],
  ['[chat]\ntemperature = "0,5"', "chat.temperature must be a number"],
  ['[chat]\ntool_format = "json"', "chat.tool_format must be one of markdown, xml, tool"],
  ['[env]\nREASONING_EFFORT = "lots"', "env.REASONING_EFFORT must be one of"],
  ['[env]\nALLOW_HOSTS = "*"', '"*" in the allowed hosts is not a host name'],
  ["[chat]\nallow_hosts = 5", "chat.allow_hosts must be a string in quotes or a list in brackets"],
  ["chat = 1", "chat must be a table"],
])("%j is refused with its file, key and what was expected", async (text, fault) => {
  const { read, file } = await withConfig(text);
  expect(read).toThrow(`${file}: ${fault}`);
});

test("a [chat] allow_hosts of a newer gptme is honoured and kept up to date", async () => {
  const { store, read, raw } = await withConfig('[chat]\nallow_hosts = ["A.com"]\n');
  expect(read().allowHosts).toEqual(["a.com"]);
  store.updateConfig({ allowHosts: ["b.com"] });
  expect([raw().chat.allow_hosts, read().allowHosts]).toEqual([["b.com"], ["b.com"]]);
});

test("a patch can set the allowed hosts, but not change a saved list", async () => {
  const { store, read, raw } = await withConfig();
  store.patchConfig({ chat: { allow_hosts: ["a.com"], name: null } });
  store.patchConfig({ chat: { allow_hosts: ["b.com"] } });
  store.patchConfig({ env: { ALLOW_HOSTS: "c.com", GPTME_ALLOW_HOSTS: "d.com" } });
  expect([read().allowHosts, raw().chat]).toEqual([["a.com"], undefined]);
});

test.each([
  [{ chat: { colour: "red" } }, /no key chat.colour/],
  [{ chat: { name: "after", stream: "no" } }, /chat.stream must be true or false/],
  [{ mcp: { servers: [{}] } }, /mcp.servers.0.name must be a string/],
  [{ chat: { system_prompt: "x".repeat(2_000_000) } }, /over 1 MB/],
  [{ chat: { name: "half \ud83d" } }, /Could not save .*config.toml: .*surrogate/],
])("a patch that could not be read back (%#) is refused, and changes nothing", async (patch, fault) => {
  const { store, file } = await withConfig('[chat]\nname = "before"\n');
  expect(() => store.patchConfig(patch)).toThrow(fault);
  expect(readFileSync(file, "utf8")).toBe('[chat]\nname = "before"\n');
});

test("a config that others could read becomes private when a patch may put a secret in it", async () => {
  const { store, file, read } = await withConfig('[env]\nKEPT = "1"\n');
  chmodSync(file, 0o644);
  store.updateConfig({ name: "n" });
  expect(modeOf(file)).toBe(0o644);
  store.patchConfig({ env: { OPENAI_API_KEY: "dummy" } });
  expect([modeOf(file), read().env]).toEqual([0o600, { KEPT: "1", OPENAI_API_KEY: "dummy" }]);
});

const GPTME_DEFAULTS =
  "append autocommit autocompact chats lessons mcp patch patch_many save shell tmux todo vent vision ipython".split(
    " ",
  );

test("gptme's default list keeps read and browser, until someone chooses that same list", async () => {
  const { store, read, raw } = await withConfig(`[chat]\ntools = ${JSON.stringify(GPTME_DEFAULTS)}\n`);
  store.patchConfig({ chat: { tools: GPTME_DEFAULTS, name: "sent back whole" } });
  expect([read().tools, raw().chat.tools]).toEqual([
    [...GPTME_DEFAULTS, "read", "browser", "subagent"],
    GPTME_DEFAULTS,
  ]);
  store.updateConfig({ tools: GPTME_DEFAULTS });
  expect(read().tools).toEqual(GPTME_DEFAULTS);
  store.updateConfig({ tools: null });
  expect([read().tools, read().env]).toEqual([undefined, {}]);
  store.patchConfig({ chat: { tools: GPTME_DEFAULTS } });
  expect(read().tools).toEqual(GPTME_DEFAULTS);
});

test("a list that was narrowed in gptme is taken as it is", async () => {
  const tools = GPTME_DEFAULTS.filter((name) => name !== "shell");
  expect((await withConfig(`[chat]\ntools = ${JSON.stringify(tools)}\n`)).read().tools).toEqual(tools);
});
