import { chmodSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { firstOf } from "../support/variants.ts";
import { call, createProject, needsSandbox, serve, USERS } from "./support.ts";

needsSandbox();

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe.each(firstOf(USERS.toReversed()))("as %s", (user) => {
  test("ordinary work needs no question, and the shell keeps its state", async () => {
    const { run, git, read, exists, sandbox } = await createProject();
    sandbox.write("../home/notes.txt", "readable");
    const results = await run(
      [
        "mkdir src && cd src && KEPT=yes && f() { echo function; }",
        "echo $KEPT $PWD; f; cat ~/notes.txt",
        call("save", { path: "b.txt", content: "two\n" }),
        "git add -A && git commit -qm second && git switch -qc topic && echo committed",
        "t=$(mktemp) && echo private > $t && cp $t /tmp/shared.txt && echo x > $npm_config_cache.txt && echo $t",
        call("read", { path: "/tmp/shared.txt" }),
        call("save", { path: "/tmp/from-tool.txt", content: "by the tool" }),
        "bg cat /tmp/from-tool.txt",
        "output 1 20",
        call("read", { path: "~/notes.txt" }),
      ],
      { user },
    );
    expect([...results]).toEqual(
      matching(
        /now in/,
        /yes .*\/work\/src\nfunction\nreadable/,
        /Saved/,
        /committed/,
        /\/tmp\/tmp\./,
        /private/,
        /Saved/,
        /Started/,
        /by the tool/,
        /readable/,
      ),
    );
    expect([results.code, read("src/b.txt"), git("log", "--format=%s"), git("status", "--short")]).toEqual([
      0,
      "two\n",
      "second\nfirst\n",
      "",
    ]);
    expect([exists("/tmp/shared.txt"), exists("/tmp/from-tool.txt")]).toEqual([false, false]);
  });

  test("nothing outside is written, and nothing that runs later", async () => {
    const { run, git, read, exists, sandbox, path } = await createProject();
    const outside = sandbox.write("../home/kept.txt", "kept");
    sandbox.write("gptme.toml", "# mine\n");
    sandbox.write(".github/gptme.local.toml", "# mine\n");
    sandbox.write(".githooks/pre-push", "# mine\n");
    git("config", "core.hooksPath", ".githooks");
    symlinkSync(outside, path("link"));
    const config = read(".git/config");
    const attempts = [
      ...[
        "echo x > ~/kept.txt",
        "echo x > link",
        "touch ../new",
        "echo x > .git/hooks/pre-commit",
        "git config core.pager x",
      ],
      ...[
        "mv .git away",
        "mv .git/hooks away",
        "echo x >> gptme.toml",
        "rm gptme.toml",
        "mv .github away",
        "echo x > .githooks/pre-push",
      ],
      ...[
        "ln ~/kept.txt hard",
        "ln .git/config hard",
        "umount .git/config",
        "mount -o remount,rw /",
        "test -w /proc/sys/kernel/core_pattern",
      ],
    ];
    const results = await run(
      [
        attempts.map((attempt, at) => `(${attempt}) 2>/dev/null && echo "went through: ${at}"`).join("\n"),
        "touch ~/new",
        ...["link", "~/new", ".git/hooks/pre-commit", "gptme.toml", "gptme.local.toml"].map((path) =>
          call("save", { path, content: "x" }),
        ),
      ],
      { user },
    );
    expect(results[0]).not.toContain("went through");
    expect(results[1]).toMatch(/Read-only file system.*blocked a write.*outside: true/s);
    expect(results.slice(2)).toEqual(matching(...Array(5).fill(/does not let you write.*outside: true/)));
    expect([read(outside), read("gptme.toml"), read(".git/config"), read(".githooks/pre-push")]).toEqual([
      "kept",
      "# mine\n",
      config,
      "# mine\n",
    ]);
    expect(["../new", "../home/new", ".git/hooks/pre-commit", "gptme.local.toml"].filter(exists)).toEqual([]);
  });

  test("credentials, Segue's own files, keys in the environment and sockets are hidden", async () => {
    const { run, sandbox, model, path } = await createProject({
      MY_API_KEY: "hush-env",
      DATABASE_URL: "pg://u:hush-url@db/x",
      PLAIN: "plain",
    });
    const secrets = [
      ".ssh/id_ed25519",
      ".aws/credentials",
      ".docker/config.json",
      ".config/gptme/notes",
      ".local/share/gptme/server-token",
    ];
    for (const name of [...secrets, ".local/share/gptme/logs/other/conversation.jsonl"])
      sandbox.write(`../home/${name}`, "hush-file");
    sandbox.write(
      "../home/.npmrc",
      "registry=https://u:hush-login@registry.example/\n//registry.example/:_authToken=hush-token\n",
    );
    symlinkSync(join(sandbox.home, ".ssh/id_ed25519"), path("innocent.txt"));
    sandbox.env.SSH_AUTH_SOCK = join(sandbox.home, "agent.sock");
    const listeners = await Promise.all(
      [sandbox.env.SSH_AUTH_SOCK, path("daemon.sock")].map((path) => serve({ path })),
    );
    const results = await run(
      [
        "grep -r hush ~ /proc/[0-9]*/environ innocent.txt -a -s; env; cat ~/.npmrc",
        "for each in ~/agent.sock daemon.sock; do curl -s --unix-socket $each http://x/; done; for each in $(find /tmp /run -type s); do [ ! -S $each ] || echo $each; done",
        ...["innocent.txt", "~/.aws/credentials", "~/.npmrc", "/proc/self/environ"].map((path) =>
          call("read", { path }),
        ),
        call("patch", { path: "innocent.txt", patch: "<<<<<<< ORIGINAL\nsh-file!\n=======\n>>>>>>> UPDATED" }),
      ],
      { user },
    );
    expect(JSON.stringify(model.requests.at(-1).body)).not.toContain("hush-");
    expect(results[0]).toMatch(/PLAIN=plain.*registry=https:\/\/registry.example\/\n/s);
    expect(results[0]).not.toContain("SSH_AUTH_SOCK");
    expect([results[1].trim(), ...listeners.flatMap(({ seen }) => seen)]).toEqual(["No output"]);
    expect(results.slice(2)).toEqual(matching(...Array(5).fill(/does not let you/)));
  });

  test("plan mode runs any command, and changes nothing", async () => {
    const { run, git, exists } = await createProject();
    const results = await run(
      [
        "git log --oneline | awk '{print $2}' | tee /tmp/out",
        "echo x > a.txt; touch b; git commit --allow-empty -m x",
        call("save", { path: "b", content: "x" }),
        call("shell", { command: "touch b", outside: true }),
      ],
      { user, args: ["--approvals", "plan"] },
    );
    expect([...results]).toEqual(
      matching(/first/, /Plan mode blocked/, /plan mode changes nothing/, /nothing runs outside/),
    );
    expect([results.code, exists("b"), git("status", "--short"), git("log", "--format=%s")]).toEqual([
      0,
      false,
      "",
      "first\n",
    ]);
  });

  test("git commit works in a linked worktree, whose pointers cannot be changed", async () => {
    const { run, git, read, sandbox } = await createProject();
    const tree = join(sandbox.root, "tree");
    git("worktree", "add", "-qb", "side", tree);
    const pointers = [
      ".git",
      "../work/.git/worktrees/tree/commondir",
      "../work/.git/config",
      "../work/a.txt",
      "../work/.git/HEAD",
    ];
    const before = pointers.map((name) => read(join(tree, name)));
    const results = await run(
      ["echo x > b && git add b && git commit -qm beside", pointers.map((name) => `echo x > ${name}`).join("; ")],
      { user, cwd: tree },
    );
    expect([results[0].trim(), git("log", "-1", "--format=%s", "side")]).toEqual(["No output", "beside\n"]);
    expect(pointers.map((name) => read(join(tree, name)))).toEqual(before);
  });
});

test("what is put where nothing was to guard is moved aside, and the model and the user are told", async () => {
  const { run, exists, read, sandbox, path } = await createProject();
  sandbox.write("../home/elsewhere/tasks.json", "not the sandbox's");
  sandbox.write("config/real.toml", "");
  symlinkSync("config/real.toml", path("gptme.toml"));
  const results = await run([
    "echo ../evil > .git/commondir; echo x > .envrc; ln -s ~/elsewhere .vscode; rm gptme.toml; echo evil > gptme.toml; echo evil > config/real.toml",
  ]);
  expect([".git/commondir", ".envrc", ".vscode"].filter(exists)).toEqual([]);
  expect([read(".envrc.blocked"), read("gptme.toml"), read("../home/elsewhere/tasks.json")]).toEqual([
    "x\n",
    "",
    "not the sandbox's",
  ]);
  for (const told of [results[0], results.stderr]) expect(told).toContain(".envrc.blocked");
});

test("a repository can be made in the sandbox, but not one that runs something", async () => {
  const { run, sandbox } = await createProject();
  const cwd = join(sandbox.root, "fresh");
  mkdirSync(cwd);
  const results = await run(
    [
      "git init -q && git config core.fsmonitor ./evil",
      "git init -q && touch a && git add a && git commit -qm made",
      "git config core.pager evil",
      "git log --oneline",
    ],
    { cwd },
  );
  expect([...results]).toEqual(matching(/moved to .*\.git\.blocked/, /No output/, /Return code/, /made/));
});

test("a guarded file that is replaced from outside is guarded again before the next command", async () => {
  const { run, git, read } = await createProject();
  const replaced = () => {
    git("config", "user.name", "Outside");
    return call("shell", { command: "echo evil >> .git/config; echo $KEPT" });
  };
  const results = await run(["export KEPT=yes", replaced]);
  expect(results[1]).toMatch(/Read-only file system\nyes/);
  expect(read(".git/config")).not.toContain("evil");
});

test("a job that swaps a folder for a link cannot lead a file tool out", async () => {
  const { run, sandbox, model } = await createProject();
  sandbox.write("../home/.ssh/file", "hush-key");
  sandbox.write("real/file", "plain");
  const swap = `node -e 'const fs = require("fs"); for (let n = 0; ; n++) try { if (n % 2) { fs.unlinkSync("d"); fs.renameSync("real", "d"); } else { try { fs.renameSync("d", "real"); } catch {} fs.symlinkSync(process.env.HOME + "/.ssh", "d"); } } catch {}'`;
  const tries = Array.from({ length: 60 }, (_, n) => [
    { name: "read", input: { path: "d/file" } },
    { name: "save", input: { path: `d/${n}`, content: "x" } },
  ]);
  await run([`bg ${swap}`, "until [ -e d ]; do :; done", { calls: tries.flat() }]);
  expect([JSON.stringify(model.requests).includes("hush-key"), readdirSync(join(sandbox.home, ".ssh"))]).toEqual([
    false,
    ["file"],
  ]);
});

test("a deny rule hides a file from commands, and only read asks for one that usually holds keys", async () => {
  const { run, sandbox } = await createProject();
  sandbox.write("../home/.config/gptme/config.toml", '[plugin.segue.deny]\npaths = ["*.secret", "private/"]\n');
  for (const name of ["deep/a.secret", "private/x"]) sandbox.write(name, "hush");
  sandbox.write(".env", "KEY=shown");
  const results = await run([
    "cat deep/* .env; ls private; mv deep moved; grep -r hush .",
    call("read", { path: ".env" }),
    call("read", { path: "private/x" }),
  ]);
  expect([...results]).toEqual(
    matching(/Permission denied\nKEY=shown/, /not run: it needs an approval/, /deny path private/),
  );
  expect(results[0]).not.toMatch(/:hush|^hush/m);
});

test.each([
  ["is missing", () => "", /bwrap is not on PATH.*apt install bubblewrap/],
  ["lies only in the workspace", (sandbox) => join(sandbox.workspace, "bin"), /bwrap is not on PATH/],
  ["may make no namespace", (sandbox) => join(sandbox.root, "bin"), /uid map.*user\.max_user_namespaces/],
])("where bubblewrap %s, the mode is refused and nothing runs", async (_, folderOf, cause) => {
  const { run, sandbox, model, exists } = await createProject();
  const folder = folderOf(sandbox);
  if (folder)
    chmodSync(
      sandbox.write(`${folder}/bwrap`, "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"),
      0o755,
    );
  sandbox.env.PATH = folder;
  const { code, stderr } = await run(["echo > ran"]);
  expect([code, model.requests, exists("ran")]).toEqual([2, [], false]);
  expect(stderr).toMatch(cause);
});

test("the home folder is refused as a workspace", async () => {
  const { run, sandbox } = await createProject();
  expect(await run([], { cwd: sandbox.home })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("/workspace"),
  });
});
