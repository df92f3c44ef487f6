import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { coversPath, pathPattern } from "../../src/config/rules.ts";
import { loadUserConfig } from "../../src/config/user.ts";
import { createSandbox } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";
import { attach, command, converse, nextApproval } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const CONFIG = "../home/.config/gptme/config.toml";
const call = (name, input) => ({ calls: [{ name, input }] });
const answer = async (view, given) =>
  view.request("approval/answer", { id: (await nextApproval(view)).id, answer: given });
const denying = (kind, pattern) =>
  createToolbox({ limits: { rules: () => [{ effect: "deny", kind, pattern, file: "" }] } });

test.each([
  [
    "git push",
    [
      "git push",
      "true && git  push -f",
      "git -C . push",
      "/usr/bin/git 'push'",
      "A=1 sudo git push",
      'bash -c "git push"',
      "echo $(git push)",
      "if true; then git push; fi",
      "bg git push",
    ],
    ["git stash push", "git commit -m push", "echo git push"],
  ],
  ["rm -rf", ["rm -rf a", "rm -fr a", "rm a -r -f", "find . | xargs rm -rf"], ["rm -r a", "rm a"]],
  ["npm publish *", ["npm publish", "npm --silent publish ."], ["npm test"]],
])("the deny rule %j forbids the commands that say it", async (pattern, forbidden, others) => {
  const { prepare } = await denying("commands", pattern);
  const isForbidden = (command) =>
    prepare("shell", { command }).then(
      () => false,
      ({ message }) => message.includes("forbids"),
    );
  for (const command of [...forbidden, ...others])
    expect([command, await isForbidden(command)]).toEqual([command, forbidden.includes(command)]);
});

test.each([
  [".env", ["/p/.env", "/p/a/.env"], ["/p/.env.example", "/q/.env"]],
  ["secrets/", ["/p/secrets", "/p/a/secrets/b"], ["/p/secrets2"]],
  ["docs/**", ["/p/docs", "/p/docs/a/.b"], ["/p/a/docs/b"]],
  ["src/*.key", ["/p/src/a.key"], ["/p/src/a/b.key"]],
  ["~/private", ["/h/private/a"], ["/p/private"]],
])("the path rule %j covers %j and not %j", (pattern, covered, others) => {
  expect([...covered, ...others].filter((place) => coversPath(pathPattern(pattern, "/p", "/h"), place))).toEqual(
    covered,
  );
});

test("a denied path is refused to the file tools and to commands that name it, and a search asks", async () => {
  const { prepare, sandbox } = await denying("paths", "private/");
  sandbox.write("private/a", "x");
  for (const [tool, input] of [
    ["read", { path: "private/a" }],
    ["save", { path: "private/b", content: "" }],
    ["shell", { command: "cat <./private/a" }],
  ])
    await expect(prepare(tool, input)).rejects.toThrow("deny path private/");
  expect((await prepare("shell", { command: "grep -r x ." })).harmless).toBe(false);
});

test.each([
  ['command = ["git push"]', /plugin.segue.deny must be without the unknown key command/],
  ['hosts = ["https://a.example"]', /config.toml is not a host name/],
  ['paths = ".env"', /paths must be a list/],
])("the deny table %j is refused with the cause", async (line, cause) => {
  const sandbox = await createSandbox();
  sandbox.write(CONFIG, `[plugin.segue.deny]\n${line}\n`);
  expect(() => loadUserConfig(sandbox.places)).toThrow(cause);
});

test("deny wins over -n, an allow rule and an edit at an approval, but not over the user's own command", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(CONFIG, '[plugin.segue.allow]\ncommands = ["touch"]\n');
  sandbox.write("gptme.toml", '[plugin.segue.deny]\ncommands = ["touch no"]\n');
  model.reply(
    shellCall("touch no"),
    "Done.",
    shellCall("touch no"),
    shellCall("touch yes"),
    shellCall("mkdir d"),
    "Done.",
  );
  await sandbox.run("segue", ["-n", "go"]);
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await expect(answer(view, { kind: "edit", text: "touch no" })).rejects.toThrow("forbids");
  await answer(view, { kind: "no" });
  await ended;
  expect(readdirSync(sandbox.workspace).sort()).toEqual(["gptme.toml", "yes"]);
  await converse(view, "!touch no");
  expect(existsSync(join(sandbox.workspace, "no"))).toBe(true);
});

test("a repository's own allow rules wait for trust", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("gptme.toml", '[plugin.segue.allow]\npaths = ["docs/"]\n');
  const save = call("save", { path: "docs/a.md", content: "x" });
  model.reply(save, "Done.", save, "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await answer(view, { kind: "no" });
  await ended;
  view.handlers.ask = async ({ text }) => (text.includes("allow path docs/") ? "yes" : "no");
  await view.submit("/trust");
  await converse(view, "again");
  expect(existsSync(join(sandbox.workspace, "docs/a.md"))).toBe(true);
});

test("one grant covers all edits, for the project's other conversations too, and every rule is listed and revoked", async () => {
  const { model, sandbox } = await createWorld();
  const config = sandbox.write(CONFIG, '# mine\n[plugin.segue.deny]\ncommands = ["sudo", "git push"]\n');
  model.reply(
    call("save", { path: "a", content: "x" }),
    "Done.",
    call("append", { path: "a", content: "y" }),
    call("save", { path: "gptme.toml", content: "" }),
    "Done.",
  );
  const view = await attach(sandbox, "c");
  let ended = converse(view, "go");
  await answer(view, { kind: "always", forProject: true });
  await ended;
  const other = await attach(sandbox, "d");
  ended = converse(other, "go");
  expect(await nextApproval(other)).toMatchObject({ summary: expect.stringContaining("gptme.toml"), grant: null });
  await answer(other, { kind: "no" });
  await ended;
  expect(readdirSync(sandbox.workspace)).toEqual(["a"]);

  expect(await command(other, "/approvals")).toMatch(
    /1 +all edits in the workspace +this project\n +2 +deny command sudo +~\/.config\/gptme\/config.toml\n +3 /,
  );
  expect(await command(other, "/approvals revoke 1")).toContain("all edits");
  expect(await command(other, "/approvals revoke 2")).toContain("deny command sudo");
  expect(await command(other, "/approvals revoke 2")).toContain("no such");
  expect(readFileSync(config, "utf8")).toMatch(/^# mine\n.*commands = \[ ?"git push" ?\]/s);
  expect(await command(view, "/approvals")).not.toMatch(/all edits|sudo/);
});
