import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { splitAtMark } from "../../src/tools/shell/marked.ts";
import { needs } from "../support/needs.ts";
import { createSandbox, isAlive } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";
import { untilFile } from "../support/world.ts";

test("a result has gptme's wording, with both streams in order", async () => {
  const { shell } = await createToolbox();
  const command = "echo a; echo b >&2; echo c >/dev/stderr; printf d; false";
  expect(await shell(command)).toMatchObject({
    status: "failed",
    content: `Ran command: \`${command}\`\n\n\`\`\`stdout\na\nb\nc\nd\n\`\`\`\n\nReturn code: 1\n`,
  });
  expect(await shell("true")).toMatchObject({ status: "ok", content: "Ran command: `true`\n\nNo output\n" });
  expect((await shell("true\nno_such_program")).content).toMatch(/line [12]: no_such_program: command not found/);
});

test("the directory, variables, arrays and functions carry over", async () => {
  const { shell, printed, sandbox } = await createToolbox();
  await shell("mkdir sub; cd sub; X=1; declare -a A=(p q); f() { echo fn; }; set -- one");
  expect(await printed("echo $PWD $X $A $(f) $1")).toBe(`${sandbox.workspace}/sub 1 p fn one`);
});

test("no command leaves the shell stuck or mute", async () => {
  const { shell, printed } = await createToolbox();
  await shell("KEPT=yes");
  const awkward = [
    ...["cat", "read x", "wait", "echo 'open", "if true; then", "cat <<EOF\nopen", "echo \\", "echo $((1/0))"],
    ...["break", "continue", "return", "exec >/dev/null 2>&1", "exec 3>&- 4<&0 </dev/zero", "set -euxv", "set -a"],
    ...["IFS=x; TMOUT=1", "printf() { :; }; read() { :; }; eval() { :; }", "PATH=/nowhere", "--help", "set -o posix"],
  ];
  for (const command of awkward) {
    await shell(command);
    expect(await printed('echo "$KEPT"'), command).toBe("yes");
  }
});

test("when the shell exits, a new one has its directory and exports, and the result says so", async () => {
  const { shell, printed, sandbox } = await createToolbox({ env: { GONE: "here" } });
  const { content } = await shell("mkdir sub; cd sub; export X=$'é \"\\n$y'; unset GONE; echo last; exit 3");
  expect(content).toMatch(/last\n.*A new shell takes over in \S+\/sub.*Return code: 3\n$/s);
  for (const fatal of ["set -e; false; touch never", "kill -9 $$", "exec true"]) {
    expect((await shell(fatal)).content).toContain("A new shell");
    expect(await printed('echo "$PWD $X $GONE"; ls')).toBe(`${sandbox.workspace}/sub é "\n$y `);
  }
});

test("a shell's state goes to another toolbox", async () => {
  const first = await createToolbox();
  expect(await first.toolbox.shellState()).toBe(null);
  await first.shell("mkdir sub; cd sub; export X=1");
  const { toolbox, printed, sandbox } = await createToolbox({ sandbox: first.sandbox });
  toolbox.restoreShell(JSON.parse(JSON.stringify(await first.toolbox.shellState())));
  expect(await printed("echo $PWD $X")).toBe(`${sandbox.workspace}/sub 1`);
});

test("the shell has the host's environment without the server's token, and reads no .bashrc", async () => {
  const { printed, sandbox } = await createToolbox({ env: { GPTME_SERVER_TOKEN: "secret", MINE: "kept" } });
  sandbox.write(join(sandbox.home, ".bashrc"), "export MINE=changed\n");
  const env = await printed("env");
  expect(env).toContain("MINE=kept");
  expect(env).not.toMatch(/secret|__segue|SEGUE_/);
});

test("a command that wants a terminal or an editor fails at once, and the result says why", async () => {
  needs("git");
  const { shell } = await createToolbox();
  const commit = "git init -q . && git -c user.name=a -c user.email=a@b commit --allow-empty";
  for (const command of ["read -s password </dev/tty", commit]) {
    expect(await shell(command)).toMatchObject({
      status: "failed",
      content: expect.stringContaining("no terminal here"),
    });
  }
});

test.each([
  ["a child's child", "sh -c 'sh -c \"echo \\$\\$ > pid; echo begun; exec sleep 600\"; touch never'"],
  ["a loop of builtins", "echo begun; while :; do :; done"],
  [
    "loops in nested functions",
    "f() { while :; do :; done; }; g() { for i in 1 2; do f; touch never; done; }; echo begun; g",
  ],
  ["a sourced loop", "echo 'echo begun; until false; do sleep 600; done' > s.sh; . ./s.sh"],
  ["a command under set -e", "set -e; echo begun; sleep 600"],
  ["a fallback", "echo begun; sleep 600 || (touch never)"],
  ["a loop over a process's output", "while read -r line; do echo $line; done < <(echo begun; sleep 600)"],
  ["a pipeline", "(echo begun; sleep 600) | while read -r line; do echo $line; done"],
  ["a wait", "sleep 600 & echo $! > pid; echo begun; wait"],
  ["a child in its own process group", "set -m; sh -c 'echo $$ > pid; echo begun; exec sleep 600'"],
  ["a child that ignores TERM", "sh -c 'trap \"\" TERM; echo $$ > pid; echo begun; exec sleep 600'"],
])("an interrupt ends %s and the rest of the command, and keeps the shell and its jobs", async (_, command) => {
  const { shell, printed, seen, exists, pidIn } = await createToolbox();
  await shell("KEPT=yes; sleep 600 & echo $! > earlier");
  const interrupt = new AbortController();
  const result = shell(`${command}; touch never\n(touch never)\n: > never`, interrupt.signal);
  await expect.poll(() => seen.live.join("")).toContain("begun");
  interrupt.abort();
  expect(await result).toMatchObject({ status: "interrupted", content: expect.stringContaining("stdout\nbegun") });
  expect(exists("never")).toBe(false);
  if (exists("pid")) expect(isAlive(await pidIn("pid"))).toBe(false);
  expect(await printed("f() { echo $KEPT; }; for i in 1 2; do f; done")).toMatch(/yes\nyes$/);
  expect(isAlive(await pidIn("earlier"))).toBe(true);
});

test.each([
  ["will not be interrupted", "trap '' USR1; echo begun; while :; do sleep 1; done"],
  ["would run a command with half of a substitution", "touch never$(echo begun >&2; sleep 600)"],
])("a shell that %s is replaced", async (_, command) => {
  const { shell, printed, seen, exists } = await createToolbox();
  await shell("export KEPT=yes");
  const interrupt = new AbortController();
  const result = shell(command, interrupt.signal);
  await expect.poll(() => seen.live).toContain("begun\n");
  interrupt.abort();
  expect((await result).content).toContain("A new shell");
  expect([await printed("echo $KEPT"), exists("never")]).toEqual(["yes", false]);
});

test("a timeout ends the command and says so", async () => {
  const { shell, exists } = await createToolbox({ shellTimeout: 0.2 });
  const result = await shell("sh -c 'sleep 600; :'; touch never");
  expect(result).toMatchObject({ status: "failed", content: expect.stringContaining("timed out after 0.2 s") });
  expect(exists("never")).toBe(false);
});

test("a call sets its own timeout, in each way of writing it", async () => {
  const { call, prepare, tool } = await createToolbox({ shellTimeout: 0.01 });
  const { fromText } = tool("shell");
  const inputs = [
    { command: "sleep 0.05", timeout: 60 },
    fromText("", "# timeout: 60\nsleep 0.05"),
    fromText("timeout=60", "sleep 0.05"),
    fromText("60", "sleep 0.05"),
    (await prepare("shell", { command: "true", timeout: 60 })).editable.input("sleep 0.05"),
  ];
  for (const input of inputs) expect((await call("shell", input)).status, JSON.stringify(input)).toBe("ok");
  expect((await call("shell", { command: "sleep 600", timeout: 1 })).content).toContain("timed out after 1 s");
  await expect(prepare("shell", { command: "ls", timeout: 120_000 })).rejects.toThrow("in seconds, and at most 3600");
});

test("a command that runs unasked has a time limit, even where the user has set none", async () => {
  const { prepare, run, sandbox, path } = await createToolbox({ shellTimeout: 0 });
  sandbox.write("a", "");
  const reading = await prepare("shell", { command: "echo begun; cat a" });
  rmSync(path("a"));
  execFileSync("mkfifo", [path("a")]);
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  const result = run(reading);
  timers.mock.calls.find(([, ms]) => ms === 60_000)[0]();
  expect([reading.harmless, (await result).content]).toEqual([true, expect.stringContaining("timed out after 60 s")]);
});

test("an interrupt skips a subshell where extdebug does not trace into one, as in bash 3.2", async () => {
  const sandbox = await createSandbox();
  const bash = execFileSync("bash", ["-c", "echo $BASH"], { encoding: "utf8" }).trim();
  const untraced = `SEGUE_SCRIPT=\${SEGUE_SCRIPT/shopt -s extdebug;/shopt -s extdebug; set +T;}`;
  chmodSync(sandbox.write(join(sandbox.root, "bin/bash"), `#!${bash}\n${untraced}\nexec ${bash} "$@"\n`), 0o755);
  sandbox.env.PATH = `${sandbox.root}/bin:${sandbox.env.PATH}`;
  const { shell, printed, seen, exists } = await createToolbox({ sandbox });
  const interrupt = new AbortController();
  const result = shell("sh -c 'echo begun; exec sleep 600' || (: > never)", interrupt.signal);
  await expect.poll(() => seen.live).toContain("begun\n");
  interrupt.abort();
  await result;
  expect([exists("never"), await printed("echo $-")]).toEqual([false, expect.not.stringContaining("T")]);
});

test("a result names the directory when the shell has moved", async () => {
  const { shell, sandbox } = await createToolbox();
  expect((await shell("mkdir a; cd a")).content).toContain(`The shell is now in ${sandbox.workspace}/a.`);
  expect((await shell("(cd ..)")).content).not.toContain("now in");
  expect((await shell("rmdir ../a")).content).toContain(`/a is gone. The shell is now in ${sandbox.workspace}.`);
});

test("the shell follows a directory that was deleted and made again, and runs nothing in place of one that is gone", async () => {
  const { shell, printed, sandbox, path, exists } = await createToolbox();
  await shell("KEPT=yes");
  rmSync(sandbox.workspace, { recursive: true });
  await expect(shell("true")).rejects.toThrow(`The workspace ${sandbox.workspace} is gone`);
  mkdirSync(path("sub"), { recursive: true });
  expect(await printed("ls; echo $KEPT; cd sub")).toBe("sub\nyes");
  await shell("rm -r $PWD; mkdir $PWD");
  await shell("touch made");
  expect(exists("sub/made")).toBe(true);

  rmSync(path("sub"), { recursive: true });
  await expect(shell("touch never")).rejects.toThrow(/not run.*sub is gone/);
  expect([await printed("pwd"), exists("never")]).toEqual([sandbox.workspace, false]);
});

test("the latest login's variables reach the shell, its jobs and its successor, and nothing else changes", async () => {
  const { shell, printed, toolbox, sandbox } = await createToolbox({ env: { SSH_AUTH_SOCK: "first", DISPLAY: ":0" } });
  const show = `echo $SSH_AUTH_SOCK \${DISPLAY-unset} $KRB5CCNAME $KEPT`;
  await shell("KEPT=yes; export KRB5CCNAME=own");
  toolbox.logIn({ since: 2, variables: { SSH_AUTH_SOCK: "it's new", PATH: "/nowhere" } });
  toolbox.logIn({ since: 1, variables: { SSH_AUTH_SOCK: "older" } });
  await shell(`bg ${show}`);
  expect([await printed("output 1 60"), await printed(show)]).toEqual(["it's new unset own", "it's new unset own yes"]);

  sandbox.env.SSH_AUTH_SOCK = "restarted";
  const next = await createToolbox({ sandbox });
  next.toolbox.restoreShell(await toolbox.shellState());
  expect(await next.printed(show)).toBe("restarted :0 own");
});

test("output gives only what is new, and waits for a text, the job's end or the time", async () => {
  const { shell, printed, sandbox, seen, toolbox } = await createToolbox();
  await shell(`bg echo one; ${untilFile("a")}; echo ready now; ${untilFile("b")}; echo last; exit 2`);
  expect(await printed("output 1 60 one")).toBe("one");
  expect((await shell("output 1")).content).toMatch(/running.*No new output$/s);
  expect((await shell("output 1 1")).content).toContain("The wait ended after 1 s");
  expect((await shell("output 1 60", AbortSignal.abort())).status).toBe("interrupted");
  const ready = printed('output 1 60 "ready now"');
  sandbox.write("a", "");
  expect(await ready).toBe("ready now");
  const ended = shell("# timeout: 60\noutput 1");
  sandbox.write("b", "");
  expect((await ended).content).toMatch(/exited with code 2.*stdout\nlast\n/s);
  expect([seen.exits.length, toolbox.shell.takeNews()]).toEqual([1, []]);
});

test("a process started with & lets the call return, counts as a job until it ends, and is heard later", async () => {
  const { shell, printed, seen, sandbox, exists } = await createToolbox();
  const waiter = "(until [ -e go ]; do sleep 0.02; done; echo late; touch done) &";
  expect(await printed(`echo a; ${waiter}`)).toBe("a");
  expect(seen.jobs).toBe(1);
  sandbox.write("go", "");
  await expect.poll(() => [exists("done"), seen.jobs]).toEqual([true, 0]);
  expect((await shell("echo now")).content).toMatch(/now\n.*Background processes.*late/s);
});

test("bg starts a job in the shell's directory and environment, which jobs, output and kill manage", async () => {
  const { shell, seen, pidIn, sandbox } = await createToolbox();
  const said = async (command) => (await shell(command)).content;
  await shell("mkdir sub; cd sub; export X=1");
  expect(await said("bg echo $PWD $X; sh -c 'echo $$ > pid; exec sleep 600'")).toContain("job #1");
  await shell("bg echo bye; exit 4");
  const pid = await pidIn("sub/pid");
  await shell("exit");
  await expect.poll(() => said("jobs")).toMatch(/#1 running.*\n.*#2 exited with code 4/);
  expect(await said("output 1 60 /sub")).toContain(`${sandbox.workspace}/sub 1`);
  expect(await said("output 2")).toContain("stdout\nbye\n");
  expect([seen.jobs, isAlive(pid)]).toEqual([1, true]);
  expect(await said("kill 1")).toContain("#1 killed");
  expect([seen.jobs, isAlive(pid)]).toEqual([0, false]);
  await expect(shell("output 3")).rejects.toThrow("no job 3");
});

test("closing ends the shell, its jobs and the processes that they orphaned", async () => {
  const { shell, toolbox, pidIn } = await createToolbox();
  await shell("echo $$ > shell; (sleep 600 & echo $! > orphan); set -m; sleep 600 & echo $! > grouped");
  await shell("bg sleep 600 & echo $! > job");
  const pids = await Promise.all(["shell", "orphan", "grouped", "job"].map(pidIn));
  expect(pids.filter(isAlive)).toEqual(pids);
  await toolbox.close();
  expect(pids.filter(isAlive)).toEqual([]);
});

test("a job gets to clean up before it is killed", async () => {
  const { shell, pidIn, exists } = await createToolbox();
  await shell("bg sh -c 'trap \"sleep 0.1; touch cleaned; exit\" TERM; echo $$ > pid; sleep 600 & wait'");
  await pidIn("pid");
  await shell("kill 1");
  expect(exists("cleaned")).toBe(true);
});

test("long output keeps its head and tail, and all of it is in a private file that read may read", async () => {
  const { shell, prepare, run, seen } = await createToolbox();
  const { content } = await shell("seq 1 300000");
  expect(content).toMatch(/stdout\n1\n2\n.*bytes left out.*\n299999\n300000\n```\n$/s);
  expect(content.length).toBeLessThan(21_000);
  expect(Math.max(...seen.live.map(({ length }) => length))).toBeLessThan(4100);
  const file = content.match(/is in (\S+)\]/)[1];
  expect(readFileSync(file, "utf8")).toBe(Array.from({ length: 300_000 }, (_, at) => `${at + 1}\n`).join(""));
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const read = await prepare("read", { path: file, start_line: 200_000, end_line: 200_000 });
  expect([read.harmless, (await run(read)).content]).toEqual([true, expect.stringContaining("200000\t200000\n")]);
});

test("random bytes become bounded, valid text, and a character split over two writes stays whole", async () => {
  const { shell, seen, sandbox } = await createToolbox();
  const { content } = await shell("head -c 1000000 /dev/urandom");
  expect(content.length).toBeLessThan(21_000);
  expect([content, ...seen.live].every((text) => text.isWellFormed())).toBe(true);
  seen.live.length = 0;
  const result = shell("printf 'a\\342\\202'; until [ -e go ]; do sleep 0.02; done; printf '\\254'");
  await expect.poll(() => seen.live).toEqual(["a"]);
  sandbox.write("go", "");
  expect([(await result).content, seen.live]).toEqual([expect.stringContaining("\na€\n"), ["a", "€"]]);
});

test("the mark that ends a command's output is found wherever the stream is cut", () => {
  const piece = fc.constantFrom("x", "\x1e", "\x1ea", "\x1eab", "b");
  fc.assert(
    fc.property(fc.array(piece), fc.integer({ min: 1, max: 5 }), (pieces, size) => {
      const stream = `${pieces.join("")}\x1eab`;
      const seen = [];
      const feed = splitAtMark(
        Buffer.from("\x1eab"),
        (bytes) => seen.push(bytes),
        () => seen.push("|"),
      );
      for (let at = 0; at < stream.length; at += size) feed(Buffer.from(stream.slice(at, at + size)));
      expect(seen.join("")).toBe(stream.replaceAll("\x1eab", "|"));
    }),
  );
});

test("a missing workspace or bash is named", async () => {
  const gone = await createToolbox({ workspace: "/nonexistent/work" });
  await expect(gone.shell("true")).rejects.toThrow("/nonexistent/work is gone");
  const bare = await createToolbox({ env: { PATH: "/nonexistent" } });
  await expect(bare.shell("true")).rejects.toThrow("bash does not start");
});
