import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hooksIn, scriptsOf } from "../../src/config/hooks.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { createSandbox } from "../support/sandbox.ts";
import { configOf } from "./support.ts";

async function createProject(config) {
  const sandbox = await createSandbox();
  sandbox.write("gptme.toml", config);
  return { sandbox, load: () => loadProjectConfig(sandbox.places, sandbox.workspace) };
}

const FORMAT = { on: "after_tool", tools: ["save"], command: "fmt" };
const START = { event: "session.start", command: "begin" };

test("a project's hooks wait for trust, and wait again after any change to what runs when", async () => {
  const { sandbox, load } = await createProject(configOf([FORMAT, START]));
  const shown = ['run the after_tool hook for ["save"]: fmt', "run the session.start hook: begin"];
  expect(load()).toMatchObject({ hooks: [], untrusted: shown, skippedHooks: shown });
  trustProject(sandbox.places, load());
  expect(load()).toMatchObject({ hooks: [FORMAT, { on: "session.start", timeout: 30 }], skippedHooks: [] });
  for (const change of [{ command: "other" }, { on: "before_tool" }, { tools: ["shell"] }]) {
    sandbox.write("gptme.toml", configOf([{ ...FORMAT, ...change }, START]));
    expect(load().hooks).toEqual([]);
  }
});

test("trust as the first release stored it holds for a project with no hooks", async () => {
  const { sandbox, load } = await createProject('context_cmd = "ls"\n[env]\nA = "1"');
  const stored = JSON.stringify([sandbox.workspace, ["run: ls", 'set A = "1"']]);
  sandbox.write(join(sandbox.places.data, "segue/trusted", createHash("sha256").update(stored).digest("hex")), "");
  expect(load()).toMatchObject({ contextCmd: "ls", untrusted: [] });
});

test("an overlay adds to Segue's hooks, and replaces gptme's scripts", () => {
  const layer = (command) => [
    { plugin: { segue: { hooks: [{ ...FORMAT, command }] } }, hooks: { scripts: [{ ...START, command }] } },
    "file",
  ];
  expect(hooksIn("user", layer("a"), layer("b")).map(({ on, command }) => `${on} ${command}`)).toEqual([
    "after_tool a",
    "after_tool b",
    "session.start b",
  ]);
});

test.each([
  [{ ...FORMAT, on: "Stop" }, "plugin.segue.hooks.0.on must be one of before_tool, after_tool, turn_end"],
  [{ on: "turn_end" }, "plugin.segue.hooks.0.command must be a string in quotes"],
  [{ ...FORMAT, tool: ["save"] }, "plugin.segue.hooks.0 must be without the unknown key tool"],
  [{ ...FORMAT, tools: "save" }, "plugin.segue.hooks.0.tools must be a list in brackets"],
  [{ ...FORMAT, timeout: 0 }, "plugin.segue.hooks.0.timeout must be above 0"],
  [{ ...START, timeout: 301 }, "hooks.scripts.0.timeout must be no longer than 300"],
])("%j is refused with its file and key", async (hook, message) => {
  const { load } = await createProject(configOf([hook]));
  expect(load).toThrow(`gptme.toml: ${message}.`);
});

test.each([
  ["./check.sh src/a.js >> log.txt", ["./check.sh"]],
  ["A=1 python3 -u 'tools/lint.py' src/a.py", ["python3", "tools/lint.py"]],
  ["node_modules/.bin/fmt a.js && sh after.sh", ["sh", "after.sh"]],
])("the scripts of %s are told from the files that it works on", (command, scripts) => {
  expect(scriptsOf({ command })).toEqual(scripts);
});
