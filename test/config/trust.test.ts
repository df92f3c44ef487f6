import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { createSandbox } from "../support/sandbox.ts";

async function createProject(config, name = "gptme.toml") {
  const sandbox = await createSandbox();
  sandbox.write(name, config);
  const secret = sandbox.write(join(sandbox.home, "secret.md"), "secret");
  const load = () => loadProjectConfig(sandbox.places, sandbox.workspace);
  const link = (target, path) => symlinkSync(target, join(sandbox.workspace, path));
  const files = () =>
    [...new Set([...load().instructionFiles, ...load().files])].map((path) => relative(sandbox.workspace, path));
  return { sandbox, secret, load, link, files, trust: () => trustProject(sandbox.places, load()) };
}

const RISKY = `[prompt]\nprompt = "Be kind."\ncontext_cmd = "git status"\n[env]\nOPENAI_BASE_URL = "http://a.invalid"
[[mcp.servers]]\nname = "s"\ncommand = "run"\nargs = ["a"]\nenv = { K = "1" }\n`;

test("commands, servers and settings are left out and described until they are trusted", async () => {
  const { load, trust } = await createProject(RISKY);
  expect(load()).toMatchObject({ prompt: "Be kind.", mcp: { servers: [] } });
  expect([load().contextCmd, load().env]).toEqual([undefined, {}]);
  expect(load().untrusted).toEqual([
    "run: git status",
    'connect the MCP server s: run "a" K="1"',
    'set OPENAI_BASE_URL = "http://a.invalid"',
  ]);
  trust();
  expect(load()).toMatchObject({
    contextCmd: "git status",
    env: { OPENAI_BASE_URL: "http://a.invalid" },
    mcp: { servers: [{ name: "s" }] },
    untrusted: [],
  });
});

test.each([
  ["the command", "gptme.toml", RISKY.replace("git status", "git push"), true],
  ["a server's argument", "gptme.toml", RISKY.replace('["a"]', '["b"]'), true],
  ["a server's environment", "gptme.toml", RISKY.replace('K = "1"', 'K = "2"'), true],
  ["a setting", "gptme.toml", RISKY.replace("a.invalid", "b.invalid"), true],
  ["the local file", "gptme.local.toml", 'context_cmd = "ls"', true],
  ["a comment and the prompt", "gptme.toml", `# note\n${RISKY.replace("kind", "brief")}`, false],
])("a change to %s needs new trust only if it changes what is run or sent", async (_, name, text, asksAgain) => {
  const { sandbox, load, trust } = await createProject(RISKY);
  trust();
  sandbox.write(name, text);
  expect([load().untrusted.length > 0, load().contextCmd === undefined]).toEqual([asksAgain, asksAgain]);
});

test("trust covers what was shown, in that folder only", async () => {
  const { sandbox, load } = await createProject(RISKY);
  const shown = load();
  const copy = join(sandbox.root, "copy");
  cpSync(sandbox.workspace, copy, { recursive: true });
  sandbox.write("gptme.toml", RISKY.replace("git status", "git push"));
  trustProject(sandbox.places, shown);
  expect([load().contextCmd, loadProjectConfig(sandbox.places, copy).contextCmd]).toEqual([undefined, undefined]);
});

test.each([
  "~/secret.md",
  "../home/secret.md",
  "HOME/secret.md",
  "~/*.md",
  "../home/**/*.md",
  "HOME/*.md",
  "file.md",
  "f*.md",
  "folder/secret.md",
  "folder/*.md",
  "folder/**/*.md",
])("%s leaves the workspace, so it is sent only once trusted", async (pattern) => {
  const { sandbox, secret, load, link, files, trust } = await createProject("");
  sandbox.write("gptme.toml", `files = ["README.md", "${pattern.replace("HOME", sandbox.home)}"]`);
  link(secret, "file.md");
  link(sandbox.home, "folder");
  expect(files()).toEqual(["README.md"]);
  expect(load().untrusted).toEqual([expect.stringContaining(`send the model ${sandbox.home}/`)]);
  trust();
  expect([files().length, load().untrusted]).toEqual([2, []]);
});

test.each([
  "**/*.md",
  "*/home/*.md",
  "{../home,docs}/*.md",
  "{HOME,docs}/*.md",
  "*/../../home/*.md",
  "\\\\.\\\\./home/*.md",
])("%s finds nothing outside the workspace", async (pattern) => {
  const { sandbox, link, files } = await createProject("");
  sandbox.write("gptme.toml", `files = ["${pattern.replace("HOME", sandbox.home)}"]`);
  link(sandbox.root, "everything");
  expect(files()).toEqual([]);
});

test("a glob that begins outside is shown as a glob, and not searched before it is trusted", async () => {
  const { sandbox, load } = await createProject('files = ["../**/*.md"]');
  expect(load().untrusted).toEqual([`send the model ${sandbox.root}/**/*.md, from outside the workspace`]);
});

test("an AGENTS.md that is a link out needs trust, and needs it again when it leads elsewhere", async () => {
  const { sandbox, secret, link, files, trust } = await createProject("");
  link(secret, "AGENTS.md");
  expect(files()).toEqual([]);
  trust();
  expect(files()).toEqual(["AGENTS.md"]);
  rmSync(join(sandbox.workspace, "AGENTS.md"));
  link(sandbox.write(join(sandbox.home, "other.md"), "x"), "AGENTS.md");
  expect(files()).toEqual([]);
});

test("files inside need no trust: the guide first, then the listed ones in order, each once, less the excluded", async () => {
  const config =
    '[prompt]\nfiles = ["z.md", "**/*.md", "app/[id].ts"]\nexclude = ["docs/old/**"]\n[agent]\nname = "Bob"';
  const { sandbox, load, files } = await createProject(config, ".github/gptme.toml");
  for (const name of [
    "CLAUDE.md",
    "z.md",
    "docs/b.md",
    "docs/é.md",
    "docs/old/c.md",
    "node_modules/x/d.md",
    "app/[id].ts",
  ])
    sandbox.write(name, "x");
  expect(files()).toEqual(["CLAUDE.md", "z.md", "docs/b.md", "docs/é.md", "app/[id].ts"]);
  expect(load()).toMatchObject({ agentName: "Bob", untrusted: [] });
});

test.each([
  ['[prompt]\nfiles = "a"', "prompt.files"],
  ['files = "a"', "files"],
])("a wrong value in %j is named by the key as it was written", async (text, key) => {
  const { load } = await createProject(text);
  expect(load).toThrow(`gptme.toml: ${key} must be a list in brackets.`);
});
