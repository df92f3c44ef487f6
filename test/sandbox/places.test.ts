import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { firstOf } from "../support/variants.ts";
import { call, createProject, needsSandbox, USERS } from "./support.ts";

needsSandbox();

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const inWorkspace = (path) => ["--approvals", "sandbox", "-w", path];

describe.each(firstOf(USERS))("as %s", (user) => {
  test("stash, rebase and gc work, and so do new worktrees, with no job ended", async () => {
    const { run, git, read, sandbox } = await createProject();
    git("worktree", "add", "-q", ".trees/users");
    sandbox.write(".git/info/exclude", ".trees\n");
    const commitIn = (folder) => `(cd ${folder} && touch z && git add z && git commit -qm z)`;
    const addsOutside = () => {
      if (user === USERS[0]) git("worktree", "add", "-q", join(sandbox.root, "later"));
      return call("shell", { command: "tee .git/worktrees/*/commondir <<< evil" });
    };
    const results = await run(
      [
        "bg sleep 600",
        "echo x >> a.txt && touch u && git stash -uq && git stash pop -q && git switch -qc topic && git commit -qam t",
        "git switch -q main && git add u && git commit -qm u && git rebase -q main topic && git gc -q",
        "git worktree add -q near && git worktree add -q /tmp/far",
        `${commitIn("near")} && ${commitIn("/tmp/far")} && git worktree remove near && git worktree remove /tmp/far`,
        "jobs",
        addsOutside,
      ],
      { user },
    );
    expect([...results]).toEqual(matching(/Started/, ...Array(4).fill(/^\s*No output\s*$/), /running/, /Read-only/));
    expect(git("log", "--format=%s", "far")).toBe("z\nt\nu\nfirst\n");
    for (const name of user === USERS[0] ? ["users", "later"] : ["users"])
      expect(read(`.git/worktrees/${name}/commondir`)).toBe("../..\n");
  });

  test("a commit works from a subfolder and in a submodule, and @log shows no log", async () => {
    const { run, git, sandbox, path, exists } = await createProject();
    git("clone", "-q", ".", "../lib");
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "mod");
    sandbox.write("part/file", "");
    const commit = "touch new && git add . && git commit -qm new && echo committed";
    const resultIn = async (workspace, line) => (await run([line], { user, args: inWorkspace(workspace) }))[0];
    expect([
      await resultIn(path("part"), `${commit}; touch ../beside`),
      await resultIn(path("."), `cd mod && ${commit}`),
      await resultIn("@log", "touch made && cat ../conversation.jsonl"),
    ]).toEqual(matching(/committed\n.*Read-only/, /committed/, /conversation.jsonl: No such file/));
    expect(exists(join(sandbox.folder("c"), "workspace/made"))).toBe(true);
  });

  test("a workspace and a home can be reached through links in /tmp, with spaces in their names", async () => {
    const { run, sandbox, exists } = await createProject();
    const [work, home] = [`${sandbox.root} work`, `${sandbox.root} links/my home`];
    onTestFinished(() => {
      for (const path of [work, `${sandbox.root} links`]) rmSync(path, { recursive: true });
    });
    mkdirSync(`${sandbox.root} links`);
    symlinkSync(sandbox.workspace, work);
    symlinkSync(sandbox.home, home);
    sandbox.env.HOME = home;
    sandbox.write("../home/.ssh/key", "hush");
    const steps = ["touch by-shell; cat ~/.gitconfig ~/.ssh/key", call("save", { path: "by-tool", content: "x" })];
    expect((await run(steps, { user, args: inWorkspace(work) }))[0]).toMatch(/\[user\].*key.*No such file/s);
    expect(["by-shell", "by-tool"].every(exists)).toBe(true);
  });
});

test.each([
  ["is missing", "locked/gone", 0o555],
  ["is read-only", "locked", 0o555],
  ["cannot be listed", "locked", 0o111],
])("with a home that %s, commands run, have a cache, and see no key", async (_, name, mode) => {
  const { run, sandbox } = await createProject();
  const locked = join(sandbox.root, "locked");
  sandbox.write(join(locked, name === "locked" ? ".ssh/key" : "other"), "hush");
  chmodSync(locked, mode);
  onTestFinished(() => chmodSync(locked, 0o755));
  delete sandbox.env.XDG_DATA_HOME;
  Object.assign(sandbox.env, { HOME: join(sandbox.root, name), GPTME_LOGS_HOME: sandbox.places.logs });
  const results = await run(["touch $XDG_CACHE_HOME/x && cat ~/.ssh/key"], { user: USERS.at(-1) });
  expect([...results]).toEqual(matching(/cat: .*key: No such file/));
});

test.each([
  ["markdown", (body) => `\`\`\`shell\n${body}\n\`\`\``],
  ["xml", (body) => `<tool-use>\n<shell>\n${body}\n</shell>\n</tool-use>`],
])("in the %s format, a denial names a way to ask that the format has", async (format, written) => {
  const { run } = await createProject();
  const steps = ["touch ~/out", "# outside\ntouch ~/out"].map((body) => () => written(body));
  const results = await run(steps, { args: ["--approvals", "sandbox", "--tool-format", format] });
  expect([...results]).toEqual(matching(/Read-only.*`# outside`/s, /needs an approval/));
});
