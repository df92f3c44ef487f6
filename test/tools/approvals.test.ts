import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "unbash";
import { expect, test } from "vitest";
import { plainScript } from "../../src/tools/shell/plain.ts";
import { needs } from "../support/needs.ts";
import { createSandbox } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";

/** A workspace with files, and with links to a folder beside it. */
async function furnished(options) {
  const box = await createToolbox(options);
  const { sandbox, path, prepare } = box;
  for (const name of ["a.txt", "b c.txt", "src/x.js", join(sandbox.root, "outside/secret")]) sandbox.write(name, "x\n");
  symlinkSync("../outside", path("out"));
  symlinkSync("../outside/secret", path("leak"));
  symlinkSync("../../outside/secret", path("src/inner-leak"));
  symlinkSync("../outside/none", path("dangling"));
  symlinkSync("a.txt", path("near"));
  execFileSync("mkfifo", [path("fifo")]);
  const where = async (commands, isKept) => {
    const kept = [];
    for (const command of commands) if (isKept(await prepare("shell", { command }))) kept.push(command);
    return kept;
  };
  return { ...box, where, harmless: (...commands) => where(commands, ({ harmless }) => harmless) };
}

test("commands that plainly read the workspace need no approval", async () => {
  needs("grep", "sed", "find");
  const { harmless, sandbox } = await furnished();
  const commands = [
    ...["ls", "ls -la src", "pwd", "cat a.txt 'b c.txt' near", `cat ${sandbox.workspace}/a.txt`, "cat src/../a.txt"],
    ...[
      "head -n 5 a.txt",
      "tail -20 a.txt",
      "wc -l a.txt missing",
      "sed -n '1,5p' a.txt",
      "ls; pwd\nls || pwd",
      "jobs",
    ],
    ...['grep -rn --include="*.js" "a b" . 2>/dev/null', "cat a.txt 2>&1 | sort -rn | uniq -c", "cd src && ls # note"],
    "find . -name '*.js' -not -path './node_modules/*'",
    ...["echo hi /etc; echo -n '*'", "stat -c %s a.txt", "cut -d/ -f2 a.txt", "tail -n +2 a.txt", "sort -t/ -k2 a.txt"],
    ...["cat *.txt", "wc -l src/*.js [ab]*", "cd src && ls ?.js", "ls *.none", "echo *.txt", "grep -n x *.txt"],
    ...["grep -rnP --color=never -A 2 /api/ src", "grep -r --include *.js -e ../a -e b .", "grep -c -- -x a.txt"],
  ];
  expect(await harmless(...commands)).toEqual(commands);
});

test("a command that could write, run a program or expand to anything asks", async () => {
  const { harmless } = await furnished();
  const commands = [
    ...["sort -o out2 a.txt", "sort -no x a.txt", "sort --output=x a.txt", "sort --compress-program=sh a.txt"],
    ...["uniq a.txt x", "uniq - x", "sed -i 1p a.txt", "sed -n 1p -i a.txt", "sed -n '1w x' a.txt", "tail -f a.txt"],
    ...["find . -delete", "find . -exec rm {} +", "find . -fprint x", "rg --pre sh x", "git status", "git diff"],
    ...["ls; rm x", "ls && rm x", "ls | sh", "ls\nrm x", "ls &", "ls > x", "ls >> x", "ls &> x", "ls >&x", "ls 3>&1"],
    ...[
      "cat $(rm x)",
      "cat `rm x`",
      'cat "$(rm x)"',
      "cat <(rm x)",
      "cat $HOME",
      "cat $[x]",
      "cat $'a'",
      "cat < a.txt",
    ],
    ...[
      "cat <<E\n$(rm x)\nE",
      "X=1 ls",
      "(ls)",
      "{ ls; }",
      "ls() { rm x; }",
      "time ls",
      "./ls",
      "/bin/ls",
      "cat 'open",
      "ls (x",
    ],
    ...[
      "cat *",
      "cat lea?",
      "cat [l]eak",
      "cat {leak,a.txt}",
      "cat le\\\nak",
      "ls\rrm x",
      "ls # x\nrm x",
      "constructor",
    ],
    ...["echo $HOME", "echo hi > x", "printf hi", "sleep 1", "true", "cd src", "bg ls", "kill 123456"],
  ];
  expect(await harmless(...commands)).toEqual([]);
});

test("a command that could read outside the workspace asks", async () => {
  const { harmless, sandbox } = await furnished();
  sandbox.write(`${sandbox.workspace}-twin/a`, "");
  const commands = [
    ...["cat ../outside/secret", "ls ..", "ls /", "ls ~", "cat ~/x", "cat ../work-twin/a", "cat leak", "cat dangling"],
    ...["cat out/secret", "ls out/..", "cat l'ea'k", "cat lea\\k", "grep -R x .", "grep -fleak a.txt", "ls -RL"],
    ...[
      "grep --file=leak a.txt",
      "find -L .",
      "find . -follow",
      "wc --files0-from=a.txt",
      "cat a.txt -n leak",
      "cat fifo",
    ],
    ...["cd .. && ls", "cd out && ls", "cd - && ls", "cd && ls", "cd src && cat inner-leak", "cd src; cat ../a.txt"],
    ...["cd missing || cat ../a.txt", "cd src | cat ../a.txt && ls", `cat /proc/self/root${sandbox.workspace}/a.txt`],
  ];
  expect(await harmless(...commands)).toEqual([]);
});

test("a reader that would never end asks", async () => {
  const { harmless, path } = await furnished();
  symlinkSync("/dev/zero", path("zero"));
  execFileSync("mkfifo", [path("src/pipe.log")]);
  execFileSync("rm", [path("src/inner-leak")]);
  const commands = [
    ...["tail +1f a.txt", "tail +f a.txt", "tail -1f a.txt", "tail -cf a.txt", "tail -F a.txt", "tail --follow a.txt"],
    ...["cat fif?", "wc src/*.log", "cut -c1 fifo", "grep x fifo", "grep -R x src", "head -c1 zero", "cat /dev/zero"],
  ];
  expect(await harmless(...commands)).toEqual([]);
});

test.runIf(process.platform === "linux")("the kernel's files ask, even in a workspace that holds them", async () => {
  const { prepare } = await createToolbox({ workspace: "/proc" });
  expect((await prepare("shell", { command: "cat version" })).harmless).toBe(false);
});

test("a glob is judged by what the shell makes of it", async () => {
  const { harmless, shell, sandbox, path } = await furnished();
  for (const name of ["opts/-o", "opts/x", "dots/a", "dots/.env", "lines/a\nb"]) sandbox.write(name, "");
  symlinkSync("../leak", Buffer.from(`${path("src")}/\xff.odd`, "latin1"));
  const asking = [
    "grep -R x lines",
    "cd opts && sort *",
    "cat src/*.odd",
    "echo out/*",
    "ls o*/s*",
    "ls ../*",
    "ls /*",
    "cat ~/*",
  ];
  expect(await harmless(...asking, "cat dots/*", "cat lines/*")).toEqual(["cat dots/*", "cat lines/*"]);
  await shell("shopt -s dotglob");
  expect(await harmless("cat dots/*")).toEqual([]);
});

test("a command that would show a file with keys asks, whatever is granted", async () => {
  needs("grep");
  const { harmless, where, sandbox, path } = await furnished();
  for (const name of ["app/.env", "app/.env.example", "app/tls/site.key"]) sandbox.write(name, "TOKEN=1\n");
  sandbox.write("app/main.js", "use(TOKEN); // see .env\n");
  sandbox.write("linked/main.js", "");
  symlinkSync("../app/.env", path("linked/settings"));
  const free = [
    ...["cat app/.env.example", "ls -a app/.env", "wc -l app/.env", "stat app/.env", "grep .env app/main.js"],
    ...["grep -rn use app", "grep -Rn use app", "grep -r --include=*.js TOKEN app", "echo .env", "cat app/*.js"],
  ];
  const asking = [
    ...["cat app/.env", "cd app && head -1 .env", "cat app/.e*", "cat app/*/*", "cat linked/settings", "sort app/.env"],
    ...["grep T app/.env", "grep -e T app/.env", "grep -r TOKEN app", "grep -rq TOKEN app", "cd app && grep -rv use"],
    ...["grep -R TOKEN linked", "sed -n 1p app/.env", "cut -d= -f2 app/.env", "cat --odd app/.env", "bg cat app/.env"],
  ];
  expect(await harmless(...free, ...asking)).toEqual(free);
  const grants = ["cat", "head", "sort", "grep", "cut"].map((prefix) => ({ tool: "shell", prefix }));
  expect(await where(asking, (call) => call.grant || call.isCoveredBy(grants))).toEqual([]);
});

test("paths are judged from where the shell is", async () => {
  const { harmless, shell, prepare } = await furnished();
  await shell("cd src");
  expect(await harmless("cat ../a.txt", "cat inner-leak")).toEqual(["cat ../a.txt"]);
  await shell("cd ../out");
  expect(await harmless("ls", "cat secret", "pwd")).toEqual([]);
  expect((await prepare("read", { path: "secret" })).harmless).toBe(false);
});

test.each([
  ["ls() { :; }", "ls"],
  ["shopt -s expand_aliases; alias ls=true", "ls"],
  ["cp /bin/sh ls; PATH=$PWD:$PATH", "ls"],
  ["cp /bin/sh ls; PATH=:$PATH", "ls"],
  ["cp /bin/sh ../ls; PATH=$PWD/..:$PATH", "ls"],
  ["hash -p /bin/sh ls", "ls"],
  ["trap 'true' DEBUG", "ls"],
  ["trap 'touch x' ERR", "ls missing"],
  ["export LD_LIBRARY_PATH=$PWD", "ls"],
  ["export GREP_OPTIONS=-R", "grep x a.txt"],
  ["CDPATH=..", "cd outside && ls"],
  ["cd() { :; }", "cd src && ls"],
])("after `%s`, `%s` asks", async (earlier, command) => {
  if (command.startsWith("grep")) needs("grep");
  const { harmless, shell } = await furnished();
  expect(await harmless(command)).toEqual([command]);
  await shell(earlier);
  expect(await harmless(command)).toEqual([]);
});

test("always offers the program, with the subcommand or script where that says what runs", async () => {
  const { prepare } = await furnished();
  const prefixes = {
    "mkdir -p a": "mkdir",
    "git commit -m 'a b'": "git commit",
    "npm run build -- -w": "npm run build",
    "python3.12 -m pytest tests/*.py": "python3.12 -m pytest",
    "cd src && npm test 2>&1 | tail -20": "npm test",
    "bg npm start": "npm start",
    ...Object.fromEntries(
      [
        "bash -c x",
        "node",
        "git -c a=b log",
        "sudo ls",
        "env rm x",
        "uv run python x",
        "export A=1",
        "a; b",
        "a > x",
        "a*",
      ].map((command) => [command, undefined]),
    ),
  };
  for (const [command, prefix] of Object.entries(prefixes)) {
    expect((await prepare("shell", { command })).grant, command).toEqual(prefix ? { tool: "shell", prefix } : null);
  }
});

test("a prefix covers that command, and nothing joined to it", async () => {
  const { where } = await furnished();
  const grants = [{ tool: "shell", prefix: "npm test" }, { tool: "shell", prefix: "mkdir" }, { tool: "save" }];
  const covered = [
    "npm test",
    "npm  'test' -- a*",
    "mkdir a && npm test",
    "cd src && npm test 2>&1 | tail -5",
    "npm test; echo ok",
  ];
  const others = [
    ...[
      "npm",
      "npm testx",
      "npm publish",
      "'npm test'",
      "npm test; rm x",
      "npm test && rm x",
      "npm test\nrm x",
      "rm x",
    ],
    ...["npm test | sh", "npm test $(rm x)", "npm test `rm x`", "npm test > x", "npm test &", "X=1 npm test"],
    ...["npm test $X", "npm test [$(rm x)]", "cd .. && npm test", "npm test | cat leak", "npm test; cat a.txt"],
  ];
  expect(await where([...covered, ...others], (call) => call.isCoveredBy(grants))).toEqual(covered);
});

test("the words that are judged are the words that bash passes", async () => {
  const { workspace: cwd } = await createSandbox();
  const piece = fc.constantFrom(
    ..."a-=,.:#!%é \t\n'\"\\$*?[]{}~@+()<>;`",
    "''",
    '""',
    "..",
    "\u00a0",
    "\\\n",
    "a",
    " ",
  );
  const scripts = fc
    .sample(fc.array(piece, { minLength: 1, maxLength: 7 }), 15_000)
    .map((pieces) => `p ${pieces.join("")}`)
    .map((source) => ({ source, commands: plainScript(source, parse)?.commands }))
    .filter(({ commands }) => commands?.length === 1 && commands[0].exact);
  expect(scripts.length).toBeGreaterThan(2000);
  const driver = `p() { printf '%s\\1' p "$@"; }; shopt -s nullglob; while IFS= read -rd '' s; do eval "$s" 2>&1; printf '\\0'; done`;
  const input = scripts.map(({ source }) => `${source}\0`).join("");
  const passed = execFileSync("bash", ["--norc", "-c", driver], { cwd, input, encoding: "utf8" }).split("\0");
  const differing = scripts.filter(({ commands }, at) => passed[at] !== `${commands[0].words.join("\x01")}\x01`);
  expect(differing.map(({ source }) => source)).toEqual([]);
});

test("read asks only outside the workspace, and shows where a link leads", async () => {
  const { prepare, sandbox } = await furnished();
  const isFree = async (path) => (await prepare("read", { path })).harmless;
  expect(await Promise.all(["a.txt", "near", ".", "missing"].map(isFree))).not.toContain(false);
  expect(await Promise.all(["leak", "out/..", "..", "~", "dangling"].map(isFree))).not.toContain(true);
  expect((await prepare("read", { path: "leak" })).preview.text).toBe(join(sandbox.root, "outside/secret"));
});

test("a grant for a file tool covers that tool in the workspace, outside .git", async () => {
  const { prepare } = await furnished();
  const isCovered = async (path, tool = "save") =>
    (await prepare(tool, { path, content: "" })).isCoveredBy([{ tool: "save" }]);
  expect([await isCovered("new/file"), await isCovered("new/file", "append")]).toEqual([true, false]);
  for (const path of ["../x", "leak", "dangling", "out/new/file", ".git/hooks/pre-commit"]) {
    expect(await isCovered(path), path).toBe(false);
  }
});
