import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { callsOf } from "../../src/protocol/calls/split.ts";
import { call, createProject, needsSandbox } from "../sandbox/support.ts";
import { python } from "../store/support.ts";
import { createSandbox, isAlive } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";
import { attach, command, converse, nextApproval } from "../support/view.ts";

let executable = "";
beforeEach(() => {
  executable ||= realpathSync(python("import sys; print(sys.executable)"));
});

/** A virtual environment with no packages, so that the machine's own IPython, if it has one, stays out. */
function makeVenv(sandbox) {
  const folder = dirname(
    sandbox.write(".venv/pyvenv.cfg", `home = ${dirname(executable)}\ninclude-system-site-packages = false\n`),
  );
  mkdirSync(join(folder, "bin"));
  symlinkSync(executable, join(folder, "bin/python"));
}

async function createPython(options = {}) {
  const box = await createToolbox(options);
  makeVenv(box.sandbox);
  const cell = (code, signal) => box.call("ipython", { code }, signal);
  const value = async (code) => /^Result:\n```\n(.*)\n```/m.exec((await cell(code)).content)?.[1];
  /** Runs a cell, and interrupts it once it has printed "begun". */
  async function interrupt(code) {
    const stop = new AbortController();
    box.seen.live.length = 0;
    const result = cell(code, stop.signal);
    await expect.poll(() => box.seen.live.join("")).toContain("begun");
    stop.abort();
    return result;
  }
  return { ...box, cell, value, interrupt };
}

test("a result has gptme's shape, with what child processes print, and variables carry over", async () => {
  const { cell, value, path } = await createPython();
  expect((await cell("import os, sys\nx = 20")).content).toContain(`(${path(".venv/bin/python")}), without IPython`);
  const { content, shown, status } = await cell("print('é')\nos.system('echo child; echo oops >/dev/stderr')\nx + 1");
  expect([status, content]).toEqual([
    "ok",
    "Executed code block.\n\n```stdout\né\nchild\n```\n\nResult:\n```\n21\n```\n\n```stderr\noops\n```",
  ]);
  expect(shown.map((span) => content.slice(...span))).toEqual(["é\nchild", "21", "oops"]);
  expect(await value("def f(a: int): pass\r\nf.__annotations__\r\n")).toBe("{'a': <class 'int'>}");
  expect(await value("import pickle, shutil\npickle.loads(pickle.dumps(f)) is f, shutil.which('python')")).toBe(
    `(True, '${path(".venv/bin/python")}')`,
  );
});

test("an exception gives its line and a traceback of the model's own code, and the variables stay", async () => {
  const { cell, value } = await createPython();
  const { content, status } = await cell("def f():\n    return 1 / 0\nx = 1\nf()");
  expect(status).toBe("failed");
  expect(content).toMatch(/last\):\n {2}File "<cell 1>", line 4.*return 1 \/ 0/s);
  expect(content).toContain("Exception during execution on line 4:\n  ZeroDivisionError: division by zero");
  expect((await cell("x = 2\nif")).content).toContain("on line 2:\n  SyntaxError");
  expect((await cell("input()")).content).toContain("EOFError");
  expect((await cell("import sys; sys.exit(2)")).content).toContain("SystemExit: 2");
  expect((await cell("sys.exit(0)")).status).toBe("ok");
  expect((await cell("import os\nif os.fork(): os.wait()")).status).toBe("ok");
  expect(await value("x")).toBe("1");
});

test("Python follows the shell, and imports the project's modules, also one named like a standard one", async () => {
  const { cell, value, shell, sandbox, path } = await createPython();
  sandbox.write("json.py", "raise SystemExit('the driver took this')");
  sandbox.write("sub/mine.py", "n = 7");
  await cell("import os");
  await shell("cd sub");
  expect(await value("import mine; os.chdir('..'); mine.n")).toBe("7");
  expect(await value("os.getcwd()")).toBe(`'${sandbox.workspace}'`);
  rmSync(path("sub"), { recursive: true });
  await expect(cell("1")).rejects.toThrow("is gone");
});

test("an interrupt ends the cell and its processes, and keeps variables and earlier processes", async () => {
  const { cell, value, interrupt, pidIn, exists } = await createPython();
  await cell("import os, subprocess\nx = 1\nserver = subprocess.Popen(['sleep', '600'])");
  const result = await interrupt("os.system('echo $$ >pid; echo begun; exec sleep 600')\nopen('after', 'w')");
  expect([result.status, isAlive(await pidIn("pid")), exists("after")]).toEqual(["interrupted", false, false]);
  expect((await interrupt("print('begun')\nwhile True: pass")).content).toMatch(/KeyboardInterrupt.*are kept/s);
  expect(await value("x, server.poll()")).toBe("(1, None)");
});

test("code that cannot be interrupted is ended, and a timeout says what to do", async () => {
  const { cell, interrupt } = await createPython();
  const deaf = "import signal, time\nsignal.signal(signal.SIGUSR1, signal.SIG_IGN)\nprint('begun')\ntime.sleep(600)";
  expect((await interrupt(deaf)).content).toContain("its variables are gone");
  expect((await cell("1")).status).toBe("ok");
  const late = await (await createPython({ shellTimeout: 0.3 })).cell("while True: pass");
  expect([late.status, late.content]).toEqual(["failed", expect.stringContaining("timed out after 0.3 s")]);
});

test("when Python dies, its last output is kept, and the next call gets a new one and is told", async () => {
  const { cell, value } = await createPython();
  const crash = await cell("import os\nx = 1\nprint('last words')\nos.kill(os.getpid(), 9)");
  expect([crash.status, crash.content]).toEqual(["failed", expect.stringMatching(/last words.*code 137/s)]);
  expect((await cell("x")).content).toMatch(/NameError.*Earlier variables and imports are gone/s);
  const [runner, relay] = JSON.parse(await value("import os; [os.getpid(), os.getppid()]"));
  process.kill(runner, "SIGKILL");
  await expect.poll(() => existsSync(`/proc/${relay}`) || isAlive(relay)).toBe(false);
  expect((await cell("6 * 7")).content).toMatch(/42.*Earlier variables and imports are gone/s);
  expect((await cell("exit()")).content).toContain("Python exited with code 0");
});

test("long output is cut and saved whole, and code past the limit is refused", async () => {
  const { cell } = await createPython();
  const { content } = await cell("for n in range(30): print('x' * 99_999)\n'y' * 2_000_000");
  expect(content.length).toBeLessThan(42_000);
  expect(content).toContain("[cut here]");
  expect(readFileSync(/All of it is in (\S+)\]/.exec(content)[1])).toHaveLength(3_000_000);
  await expect(cell("#".repeat(2 ** 20 + 1))).rejects.toThrow("over the limit of 1 MB");
  await expect(cell(" \n")).rejects.toThrow("empty");
});

test("with no Python the tool says what to install, and a broken one is named with its complaint", async () => {
  const sandbox = await createSandbox();
  sandbox.env.PATH = join(sandbox.root, "bin");
  mkdirSync(sandbox.env.PATH);
  symlinkSync("/bin/bash", join(sandbox.env.PATH, "bash"));
  const { toolbox, call } = await createToolbox({ sandbox });
  const { unavailable } = toolbox.builtin.find(({ name }) => name === "ipython");
  expect(unavailable()).toContain("Install Python");
  chmodSync(sandbox.write("venv/bin/python", "#!/bin/sh\necho no libpython >&2; exit 127"), 0o755);
  expect(unavailable()).toBeNull();
  await expect(call("ipython", { code: "1" })).rejects.toThrow(/venv\/bin\/python does not start.*no libpython/);
});

test("deny rules hold for a cell's strings and shell escapes, and not for its names", async () => {
  const deny = (kind, pattern) => ({ effect: "deny", kind, pattern, file: "config.toml" });
  const rules = () => [deny("commands", "git push"), deny("paths", "*.key")];
  const { prepare } = await createToolbox({ limits: { rules } });
  for (const code of [
    "os.system('git push')",
    'done["a"] = run([\n  "git",\n  "push"])',
    "out = !git push",
    "%%bash\ngit push",
    'run("""\ngit push\n""", shell=True)',
    "open('a.key', 'rb')",
  ]) {
    await expect(prepare("ipython", { code }), code).rejects.toThrow("The user's rule");
  }
  expect((await prepare("ipython", { code: "print(item.key, 'git status')" })).harmless).toBe(false);
});

test("as in gptme, a block tagged py is a call, and one tagged python is not", () => {
  const content = ["ipython", "py", "python"].map((tag) => `\`\`\`${tag}\n'${tag}'\n\`\`\``).join("\n\n");
  const calls = (tools) => callsOf({ role: "assistant", content }, { toolFormat: "markdown", tools });
  expect(calls(["ipython"]).map(({ tool, argument, body }) => [tool, argument, body])).toEqual([
    ["ipython", "", "'ipython'"],
    ["ipython", "", "'py'"],
  ]);
  expect(calls(["shell"])).toEqual([]);
});

test("a call asks, a rewind takes back its files, and Python and its children end with a killed host", async () => {
  const { model, sandbox, read } = await createProject();
  const view = await attach(sandbox, "c");
  const results = () => sandbox.log("c").filter(({ metadata }) => metadata?.tool === "ipython");
  const code =
    "import os, subprocess\nwith open('a.txt', 'w') as file: file.write('two')\n" +
    "[os.getpid(), os.getppid(), subprocess.Popen(['sleep', '600']).pid]";
  model.reply(call("ipython", { code }), "Done.", call("ipython", { code: "1" }), "Done.");
  await command(view, "/approvals ask");
  const turn = converse(view, "go");
  const approval = await nextApproval(view);
  expect([approval.preview.text, approval.grant, read("a.txt")]).toEqual([code, null, "one\n"]);
  await view.request("approval/answer", { id: approval.id, answer: { kind: "yes" } });
  await turn;
  const pids = JSON.parse(/\[\d+, .*\]/.exec(results()[0].content)[0]);
  expect([read("a.txt"), pids.filter(isAlive)]).toEqual(["two", pids]);
  await command(view, "/rewind 1 --files --yes");
  expect(read("a.txt")).toBe("one\n");

  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  await converse(await attach(sandbox, "c"), "again", { turn: { autoApprove: true } });
  expect(results()[1].content).toContain("Earlier variables and imports are gone");
});

describe("in the sandbox", () => {
  needsSandbox();

  test("each change of confinement gives a new Python, which can write only what its mode allows", async () => {
    let mode = "auto";
    const { sandbox } = await createProject();
    const { cell, value, interrupt, prepare, run, exists } = await createPython({
      sandbox,
      limits: { mode: () => mode },
    });
    const pid = Number(await value("import os; x = 1; os.getpid()"));
    const unconfined = await prepare("ipython", { code: "open('stale', 'w')" });

    mode = "sandbox";
    expect([unconfined.confined, (await prepare("ipython", { code: "1" })).confined]).toEqual([false, true]);
    expect(isAlive(pid)).toBe(false);
    await expect(run(unconfined)).rejects.toThrow("has changed");
    const { content } = await cell("y = 2\nopen('in', 'w').close()\nopen('../home/out', 'w')");
    expect(content).toMatch(/Read-only file system.*variables and imports are gone.*may have blocked a write/s);
    await interrupt("print('begun')\nwhile True: pass");
    expect(await value("y, 'x' in dir()")).toBe("(2, False)");

    mode = "plan";
    expect((await cell("open('planned', 'w')")).content).toContain("Plan mode blocked a write");
    expect(["in", "../home/out", "planned", "stale"].map(exists)).toEqual([true, false, false, false]);
  });

  test("a thread that a cell leaves is watched, and with none Python is paused", async () => {
    const { sandbox } = await createProject();
    const { cell, exists } = await createPython({ sandbox, limits: { mode: () => "sandbox" } });
    const isPaused = () =>
      execFileSync("ps", ["-A", "-ww", "-o", "state=,args="], { encoding: "utf8" })
        .split("\n")
        .some((line) => line.startsWith("T") && line.includes(sandbox.workspace));
    await cell("import os, threading, time");
    await expect.poll(isPaused).toBe(true);
    const later = "def later():\n    time.sleep(0.8)\n    print('late')\n    open('.envrc', 'w').close()\n";
    await cell(`${later}threading.Thread(target=later).start()`);
    await expect.poll(() => [exists(".envrc"), exists(".envrc.blocked")]).toEqual([false, true]);
    expect((await cell("1")).content).toMatch(/had printed before it:\n\n```stdout\nlate/);
  });
});
