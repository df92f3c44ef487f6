import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { situationIn } from "../../src/agent/prompt/situation.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, command, converse } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const read = (...paths) => ({ calls: paths.map((path) => ({ name: "read", input: { path } })) });
const sent = (model) => JSON.stringify(model.requests.at(-1).body);
const times = (text, part) => text.split(part).length - 1;

test("instruction files load from the config folder and from the repository's root down, each once", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".git/HEAD", "ref: refs/heads/fix/login\n");
  sandbox.write("../AGENTS.md", "RULE-above");
  sandbox.write(join(sandbox.places.config, "AGENTS.md"), "RULE-user");
  sandbox.write("AGENTS.md", "RULE-root");
  symlinkSync("AGENTS.md", join(sandbox.workspace, "CLAUDE.md"));
  sandbox.write("CLAUDE.local.md", "RULE-local");
  sandbox.write("packages/.cursorrules", "RULE-packages");
  sandbox.write("packages/web/GEMINI.md", "RULE-web");
  sandbox.write("packages/api/AGENTS.md", "RULE-api");
  const view = await attach(sandbox, "c", { settings: { workspace: join(sandbox.workspace, "packages/web") } });
  await converse(view, "hi");
  expect(sent(model).match(/RULE-\w+/g)).toEqual(
    ["user", "root", "local", "packages", "web"].map((name) => `RULE-${name}`),
  );
  expect(sent(model)).toMatch(/Today is \d{4}-\d\d-\d\d.*the branch fix\/login.*waits for the user's approval/);
  expect(await command(view, "/context")).toMatch(/work\/AGENTS.md\n.*CLAUDE.local.md\n.*\.cursorrules\n.* GEMINI.md/);
});

test("a folder's instructions arrive with the first result from there, and again once they change", async () => {
  const { model, sandbox } = await createWorld();
  for (const name of ["api/src/a.js", "api/src/b.js", "node_modules/x/a.js"]) sandbox.write(name, "code");
  sandbox.write("api/AGENTS.md", "RULE-api");
  sandbox.write("api/CLAUDE.md", "RULE-api\n");
  sandbox.write("node_modules/x/AGENTS.md", "RULE-foreign");
  model.reply(read("api/src/a.js", "api/src/b.js", "node_modules/x/a.js"), read("api/src/a.js"), "Done.");
  const view = await attach(sandbox, "c");
  await converse(view, "look");
  expect(sent(model).match(/RULE-\w+/g)).toEqual(["RULE-api"]);
  expect(sandbox.log("c")[3].content).toMatch(/a\.js\n1\tcode.*api\/AGENTS.md\nRULE-api/s);
  expect(await command(view, "/context")).toContain("api/AGENTS.md");

  sandbox.write("api/AGENTS.md", "RULE-new");
  model.reply(read("api/src/b.js"), "Done.");
  await converse(view, "again");
  expect(times(sent(model), "RULE-new")).toBe(1);
});

test("an instruction file that leads to a secret or out of the repository waits for trust", async () => {
  const sandbox = await createSandbox();
  sandbox.write(".git/HEAD", "");
  mkdirSync(join(sandbox.workspace, "app"));
  symlinkSync(sandbox.write("../home/diary", "private"), join(sandbox.workspace, "AGENTS.md"));
  symlinkSync(sandbox.write(".env", "KEY=1"), join(sandbox.workspace, "app/CLAUDE.md"));
  expect(loadProjectConfig(sandbox.places, join(sandbox.workspace, "app"))).toMatchObject({
    instructionFiles: [],
    untrusted: [expect.stringContaining("diary"), expect.stringContaining(".env, which usually holds keys")],
  });
});

test("the situation names the local date, and the branch of a linked worktree", async () => {
  const sandbox = await createSandbox();
  expect(situationIn(sandbox.workspace, new Date(2031, 0, 2, 23, 59))).toMatch(
    /^Today is 2031-01-02\..*no git repository/,
  );
  sandbox.write("../main/.git/worktrees/w/HEAD", "ref: refs/heads/topic\n");
  sandbox.write(".git", "gitdir: ../main/.git/worktrees/w\n");
  expect(situationIn(sandbox.workspace)).toContain("the branch topic");
});

test("a command that names a folder's file, or goes there, brings its instructions, and later paths are told in full", async () => {
  const { model, sandbox } = await createWorld();
  for (const name of ["api", "web"]) sandbox.write(`${name}/AGENTS.md`, `RULE-${name}`);
  sandbox.write("api/a.js", "code");
  const save = { calls: [{ name: "save", input: { path: "b.js", content: "" } }] };
  model.reply(shellCall("cat api/a.js"), shellCall("cd web"), save, "Done.");
  await sandbox.run("segue", ["-n", "go"]);
  expect(sent(model).match(/RULE-\w+/g)).toEqual(["RULE-api", "RULE-web"]);
  expect(sent(model)).toContain(`Saved to ${sandbox.workspace}/web/b.js`);
});
