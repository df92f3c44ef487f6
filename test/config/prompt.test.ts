import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildPrompt, filesSection } from "../../src/agent/prompt/system.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { loadUserConfig } from "../../src/config/user.ts";
import { createSandbox } from "../support/sandbox.ts";

function promptIn({ places, env, workspace }, more = {}) {
  const configs = { user: loadUserConfig(places), project: loadProjectConfig(places, workspace) };
  return buildPrompt({ places, env, workspace, agentPath: null, ...configs, ...more });
}

async function withFiles(files) {
  const sandbox = await createSandbox();
  for (const [name, text] of Object.entries(files)) sandbox.write(name, text);
  return { sandbox };
}

test("the prompt holds the user's, the agent's and the project's words and files, in that order", async () => {
  const { sandbox } = await withFiles({
    "../home/.config/gptme/config.toml":
      '[user]\nname = "Zoë"\n[prompt]\nfiles = ["~/me.md"]\n[prompt.project]\nwork = "About work."\nother = "About another."',
    "../home/me.md": "mine",
    "../agent/gptme.toml": 'files = ["ABOUT.md"]\ncontext_cmd = "echo today"\n[agent]\nname = "Bob"',
    "../agent/ABOUT.md": "the agent's",
    "AGENTS.md": "\ufeffline one\r\nline two\r\n",
    "CLAUDE.md": "line one\nline two",
    "gptme.toml": '[prompt]\nprompt = "Use tabs."',
  });
  const { instructions, files, warnings } = await promptIn(sandbox, { agentPath: join(sandbox.root, "agent") });
  expect(instructions).toMatch(/^You are Segue.*Your name is Bob.*Zoë.*Use tabs\.\n\nAbout work\.$/s);
  expect(files.map(({ text }) => text)).toEqual(["line one\nline two\n", "mine", "the agent's", "today\n"]);
  expect(warnings).toEqual([]);
});

test.each([
  ["", "Be terse.", /^Be terse\.\n\nThe workspace/],
  ["", "short", /^You are Segue/],
  ['base_prompt = "From the project."', undefined, /^From the project\./],
  ['base_prompt = "From the project."', "Be terse.", /^Be terse\./],
  ['system = "short"', undefined, /^You are Segue/],
])("with %j in the project and the system prompt %j, the opening is %s", async (line, system, opening) => {
  const { sandbox } = await withFiles({ "gptme.toml": `[prompt]\n${line}` });
  expect((await promptIn(sandbox, { system })).instructions).toMatch(opening);
});

test("a file that is missing, binary, a pipe or too large is left out with the cause, and the total is bounded", async () => {
  const many = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${n}.txt`, "x".repeat(190_000)]));
  const { sandbox } = await withFiles({
    "gptme.toml": 'files = ["gone", "binary", "pipe", "big", "*.txt"]',
    binary: "a\0b",
    big: "x".repeat(200_001),
    ...many,
  });
  execFileSync("mkfifo", [join(sandbox.workspace, "pipe")]);
  const { files, warnings } = await promptIn(sandbox);
  expect(files.map(({ path }) => path)).toEqual(Object.keys(many).slice(0, 5));
  expect(warnings).toEqual(
    [/gone .*cannot be read/, /binary .*not UTF-8/, /pipe .*not a file/, /big .*over 200 KB/, /6.txt .*over/].map(
      (fault) => expect.stringMatching(fault),
    ),
  );
});

test("context_cmd runs only once trusted, with no input, and a failure is a warning", async () => {
  const { sandbox } = await withFiles({ "gptme.toml": 'context_cmd = "cat; touch ran; echo out; test ! -e fail"' });
  expect([(await promptIn(sandbox)).files, existsSync(join(sandbox.workspace, "ran"))]).toEqual([[], false]);
  trustProject(sandbox.places, loadProjectConfig(sandbox.places, sandbox.workspace));
  expect((await promptIn(sandbox)).files).toEqual([{ path: "context_cmd output", text: "out\n" }]);
  sandbox.write("fail", "");
  expect(await promptIn(sandbox)).toMatchObject({
    files: [],
    warnings: [expect.stringContaining("context_cmd is left out")],
  });
});

test("the examples in the manual are read as it says", async () => {
  const manual = readFileSync(join(import.meta.dirname, "../../docs/configuration.md"), "utf8");
  const [user, project] = [...manual.matchAll(/```toml\n(.*?)```/gs)].map(([, text]) => text);
  const { sandbox } = await withFiles({
    "../home/.config/gptme/config.toml": user,
    "gptme.toml": project,
    ...{ "../home/notes/style.md": "style", "README.md": "readme", "docs/a.md": "a", "docs/old/b.md": "b" },
  });
  const { instructions, files } = await promptIn(sandbox);
  expect(instructions).toMatch(/Ada.*Be brief.*Python 3.12/s);
  expect(files.map(({ text }) => text)).toEqual(["style", "readme", "a"]);
});

test("a file cannot close the fence that it is in", () => {
  expect(filesSection([{ path: "a.md", text: "````\nout" }])).toMatch(/\n`````a.md\n````\nout\n`````$/);
});
