import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { flagSpec } from "../../src/handover/flags.ts";
import { serverSpec } from "../../src/server/flags.ts";
import { checkChatPatch, readRawChatConfig } from "../../src/store/chat-config.ts";
import { lockHolder } from "../../src/store/lock.ts";
import { selectTools } from "../../src/tools/selection.ts";
import { offered } from "../subagents/support.ts";
import { firstOf } from "../support/variants.ts";
import { attach, converse, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";
import { CURRENT, callsAndResults, gptmeIn, kept, OLDEST, VERSIONS } from "./support.ts";

async function leave(view, sandbox) {
  await view.submit("/exit");
  await expect.poll(() => lockHolder(sandbox.folder(view.state.id))).toBe(null);
}

describe.each(firstOf(VERSIONS))("gptme %s", (version) => {
  test("has no flag, [chat] key or tool that Segue does not know by name", async () => {
    const { sandbox } = await createWorld();
    const gptme = await gptmeIn(sandbox, version);
    const [names, { stdout }] = await Promise.all([gptme.script("describe.py"), gptme.run("--version-json")]);
    expect(JSON.parse(stdout).version).toBe(version);
    for (const [kind, spec] of Object.entries({ cli: flagSpec("cli"), tui: flagSpec("tui"), server: serverSpec() })) {
      expect(spec.options.map(({ long }) => long)).toEqual(expect.arrayContaining(names[kind]));
    }
    checkChatPatch(sandbox.places, { chat: Object.fromEntries(names.chat.map((key) => [key, null])) });
    expect(() => selectTools([`-${names.tools}`], [], [])).not.toThrow();
  });

  test("runs with Segue's mode and rules in its config files", async () => {
    const { model, sandbox } = await createWorld();
    const gptme = await gptmeIn(sandbox, version);
    const rules =
      '[plugin.segue.allow]\ncommands = ["npm test"]\n[plugin.segue.deny]\npaths = [".env"]\nhosts = ["*"]\n';
    const mode = '[plugin.segue]\napprovals = "sandbox"\nmax_cost = 1.5\n';
    sandbox.write("../home/.config/gptme/config.toml", `[user]\nabout = "FROM_USER"\n${mode}${rules}`);
    sandbox.write("../home/.config/gptme/config.local.toml", mode);
    sandbox.write("gptme.toml", `files = ["notes.txt"]\n${mode}${rules}`);
    sandbox.write("notes.txt", "Notes.");
    model.reply("Hello.");
    await gptme.say("c", "one");
    const log = JSON.stringify(sandbox.log("c"));
    expect(["FROM_USER", "notes.txt", "Hello."].filter((text) => !log.includes(text))).toEqual([]);
  });

  test("goes on with a conversation of Segue's, which then goes on with all its tools", async () => {
    const { model, sandbox } = await createWorld();
    const gptme = await gptmeIn(sandbox, version);
    sandbox.write("a.txt", "été\n");
    const settings = { approvalMode: "auto", allowHosts: ["a.com"], effort: "low" };
    const first = await attach(sandbox, "c", { settings });
    model.reply({ reasoning: "Hm.", calls: [{ name: "read", input: { path: "a.txt" }, id: "seen" }] }, "Read.");
    await converse(first, "one");
    model.reply(shellCall("echo undone"), "Ran.");
    await converse(first, "two");
    await first.submit("/undo 2");
    await first.submit("/rename Both");
    await leave(first, sandbox);
    const before = sandbox.log("c");

    model.reply({ calls: [{ name: "shell", input: { command: "echo by-gptme | tee b.txt" }, id: "ran" }] }, "Done.");
    // gptme 0.33.0 drops the calls of a tool that it has not loaded.
    await gptme.say("c", "three", version === OLDEST ? ["-t", "+read"] : []);
    expect(callsAndResults(model.requests.at(-1))).toEqual({ calls: ["seen", "ran"], results: ["seen", "ran"] });
    expect(readFileSync(join(sandbox.workspace, "b.txt"), "utf8")).toBe("by-gptme\n");
    expect(sandbox.log("c").slice(0, before.length).map(kept)).toEqual(before.map(kept));

    const second = await attach(sandbox, "c");
    expect(await converse(second, "four")).toEqual({ kind: "done" });
    expect(second.state.settings).toMatchObject({ title: "Both", allowHosts: ["a.com"], effort: "low" });
    expect(offered(model.requests.at(-1))).toEqual(offered(model.requests[0]));
    expect(callsAndResults(model.requests.at(-1))).toEqual({ calls: ["seen", "ran"], results: ["seen", "ran"] });
    expect([promptsIn(sandbox.log("c")), model.rejections]).toEqual([["one", "two", "three", "four"], []]);
  });

  test("is refused a live conversation, and what it saves all the same is announced", async () => {
    const { model, sandbox } = await createWorld();
    const gptme = await gptmeIn(sandbox, version);
    const view = await attach(sandbox, "c");
    await converse(view, "one");

    const refused = await gptme.run("--name", "c", "-n", "mine");
    expect([refused.code, refused.stdout + refused.stderr]).toEqual([
      1,
      expect.stringContaining(`${sandbox.hostPid("c")}`),
    ]);
    expect(readRawChatConfig(sandbox.folder("c")).chat.tools).not.toContain("read");
    await converse(view, "two");
    expect(offered(model.requests.at(-1))).toEqual(offered(model.requests[0]));
    expect(noticesOf(view)).not.toContain("Tools");

    expect((await gptme.run("--name", "c", "-n", "-t", "shell,read", "mine")).code).toBe(1);
    await converse(view, "three");
    expect(noticesOf(view)).toContain("Tools off: append, browser, ipython, mcp, patch, save, subagent, tmux, todo.");
    expect(promptsIn(sandbox.log("c"))).toEqual(["one", "two", "three"]);
  });

  test("keeps Segue out of a conversation that it has open", async () => {
    const { sandbox } = await createWorld();
    const terminal = (await gptmeIn(sandbox, version)).terminal(["--name", "c", "hi"]);
    await terminal.waitFor("Echo:");
    const refused = await sandbox.run("segue", ["--name", "c", "-n", "mine"]);
    expect(refused.code).not.toBe(0);
    expect(refused.stderr).toContain(`locked by another program (PID ${terminal.pid})`);
    expect(promptsIn(sandbox.log("c"))).not.toContain("mine");
  });
});

test(`what gptme ${CURRENT} began, with Markdown calls and its newer settings, goes on in Segue and back`, async () => {
  const { model, sandbox } = await createWorld({ TOOL_FORMAT: "markdown" });
  const gptme = await gptmeIn(sandbox);
  model.reply("```save a.txt\none\n```\n", "Saved.");
  await gptme.say("c", "begin", ["--allow-hosts", "a.com", "--context-budget", "0.5"]);

  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  expect(view.state.settings).toMatchObject({ allowHosts: ["a.com"], toolFormat: "markdown" });
  await view.request("settings/change", { allowHosts: ["b.com"] });
  model.reply("```read a.txt\n```\n", "Seen.");
  await converse(view, "look");
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/1\tone/);
  await leave(view, sandbox);

  await gptme.say("c", "end");
  expect(model.requests.at(-1).texts.join("\n")).toContain("Seen.");
  expect(readRawChatConfig(sandbox.folder("c")).chat).toMatchObject({ allow_hosts: ["b.com"], context_budget: 0.5 });
});
