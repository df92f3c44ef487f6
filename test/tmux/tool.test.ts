import { execFileSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parseSteps } from "../../src/tools/tmux/steps.ts";
import { needsSandbox } from "../sandbox/support.ts";
import { createSandbox, isAlive } from "../support/sandbox.ts";
import { atOnce, createTerminals, needsTmux } from "./support.ts";

test.each([
  ["new-session npm run dev", [{ verb: "new-session", command: "npm run dev" }]],
  ["new_session 'a; b'\r\n\r\nlist-sessions", [{ command: "a; b" }, { verb: "list-sessions" }]],
  ['new-session "my tool" -x', [{ command: '"my tool" -x' }]],
  [
    `send-keys 2 "it's; \n" Enter; wait 2`,
    [
      { id: "gptme_2", keys: ["it's; \n", "Enter"] },
      { timeout: 60, quiet: 3 },
    ],
  ],
  ["tmux send-keys -t gptme_1 C-c", [{ id: "gptme_1", keys: ["C-c"] }]],
  [
    "wait 1 quiet=0.5;wait 1 9 2",
    [
      { timeout: 60, quiet: 0.5 },
      { timeout: 9, quiet: 2 },
    ],
  ],
])("%j is read as gptme's subcommands", (text, steps) => {
  expect(parseSteps(text)).toMatchObject(steps);
});

test.each(
  [
    [" ; ", "is empty"],
    ["new-session cd a; make", 'no subcommand "make"'],
    ["new-session -d -s x", "takes no options"],
    ["send-keys 1 it's", "is not closed"],
    ["send-keys 1", "lacks its keys"],
    ["kill-session", "lacks a session's ID"],
    ["wait 1 soon", "numbers of seconds"],
    ["wait 1 3601", "3600"],
    ["list-sessions;".repeat(21), "20 subcommands"],
    ["x".repeat(100_001), "100000 characters"],
  ].map(([text, cause]) => [cause, text]),
)("a call is refused whole: %s", (cause, text) => {
  expect(() => parseSteps(text)).toThrow(cause);
});

test("a tmux that is too old is named, with what it said", async () => {
  const sandbox = await createSandbox();
  chmodSync(sandbox.write("../bin/tmux", "#!/bin/sh\necho 'unknown option -- D' >&2; exit 1\n"), 0o755);
  sandbox.env.PATH = `${sandbox.root}/bin:${sandbox.env.PATH}`;
  const { start } = await createTerminals({ sandbox });
  expect((await start("top")).content).toContain("older than tmux 3.2: unknown option -- D");
});

describe("with tmux", () => {
  needsTmux();

  test("a program is started, typed to, waited for and killed with all that it started", async () => {
    const { tmux, enter, start, shows, pane, pidIn, seen, shell, toolbox } = await createTerminals();
    await shell("mkdir 'a #(touch ran) $b' && cd a*");
    const started = await tmux(`new-session 'read -p "Name? " n; echo "hi $n! $(stty size) é"'`);
    expect(started.content).toMatch(/^Running `read .*` in session gptme_1\.\n```output\n/);
    await shows(/^Name\?$/m);
    expect((await enter('-~ $HOME \\ "x";')).content).toMatch(/^Sent '.*' to pane `gptme_1`\n```output\n/);
    await shows(/^hi -~ \$HOME {2}"x";! 40 120 é$/m);
    await enter("pwd");
    await shows("/a #(touch ran) $b\n");
    expect((await tmux("wait 1 30 0.1")).content).toContain("output stabilized");

    await start("seq 1000 && (nohup sleep 600 >/dev/null 2>&1 & echo $! > ../pid) && yes > /dev/null", 2);
    const pid = await pidIn("pid");
    await shows(/^1000$/m, 2);
    expect((await pane(2)).split("\n")).toHaveLength(204);
    expect(await pane(2)).toMatch(/^49\n\.\.\. \(801 lines truncated\) \.\.\.\n851$/m);
    expect((await tmux("list-sessions")).content).toMatch(/gptme_1: read .*\ngptme_2: seq/);
    expect(seen.jobs).toBe(2);

    const stop = new AbortController();
    const waiting = tmux("wait 2 600 600", stop.signal);
    stop.abort();
    expect((await waiting).status).toBe("interrupted");
    expect((await tmux("kill-session 2")).content).toBe("Killed tmux session with ID gptme_2");
    expect(isAlive(pid)).toBe(false);
    expect(await tmux("inspect-pane 2; kill-session 1")).toMatchObject({
      status: "failed",
      content: expect.stringMatching(/no session gptme_2\. Active: gptme_1\..* not run/),
    });

    await enter("clear; echo $PPID > ../server; exit");
    const server = await pidIn("server");
    await expect.poll(() => [seen.jobs, isAlive(server)]).toEqual([0, false]);
    await start("");
    expect(toolbox.terminals.agents.map(({ name }) => name)).toEqual(["gptme_1"]);
  });

  test("the server has no socket left, and knows neither the user's tmux.conf nor an outer tmux", async () => {
    const sandbox = await createSandbox();
    Object.assign(sandbox.env, { TMUX: `${sandbox.root}/outer,1,0`, TMUX_PANE: "%7", SSH_AUTH_SOCK: "/old" });
    sandbox.write("../home/.tmux.conf", `run-shell "touch ${sandbox.workspace}/configured"`);
    const { start, shows, exists, toolbox, pidIn } = await createTerminals({ sandbox });
    toolbox.logIn({ since: 1, variables: { SSH_AUTH_SOCK: "/new", TMUX: sandbox.env.TMUX } });
    await start('echo $PPID > server && echo "[$TMUX$TMUX_PANE$SEGUE_SCRIPT] $SSH_AUTH_SOCK"');
    await shows(/^\[\] \/new$/m);
    expect(exists("configured")).toBe(false);
    const words = execFileSync("ps", ["-o", "args=", "-p", `${await pidIn("server")}`], { encoding: "utf8" });
    const [, socket] = /-S (\S+)/.exec(words);
    await expect.poll(() => existsSync(socket)).toBe(false);
  });

  test("looking asks nothing, a new session goes by the shell's grants, and deny rules hold for keys too", async () => {
    const rules = [
      { effect: "deny", kind: "commands", pattern: "git push" },
      { effect: "deny", kind: "paths", pattern: "*.key" },
    ];
    const { prepare } = await createTerminals({ limits: { rules: () => rules } });
    const grants = [{ tool: "shell", prefix: "npm run dev" }];
    const verdict = async (command) => {
      const call = await prepare("tmux", { command });
      return call.harmless ? "free" : call.isCoveredBy(grants) ? "granted" : "asks";
    };
    expect(await verdict("list-sessions; wait 1; inspect-pane 1")).toBe("free");
    expect(await verdict("new-session npm run dev; wait 1")).toBe("granted");
    expect((await prepare("tmux", { command: "new-session npm run dev" })).grant).toEqual(grants[0]);
    for (const command of [
      ...["new-session 'npm run dev; rm a'", "new-session git log", "new-session", "kill-session 1"],
      ...["send-keys 1 'npm run dev' Enter", "new-session npm run dev; send-keys 1 q"],
    ])
      expect([command, await verdict(command)]).toEqual([command, "asks"]);
    for (const command of [
      "new-session git push",
      "send-keys 1 C-c 'git push' Enter",
      "send-keys 1 git Space pu sh",
      "new-session cat a.key",
    ])
      await expect(verdict(command)).rejects.toThrow(/rule/);
  });

  describe("in the sandbox", () => {
    needsSandbox();

    test("sessions share the shell's confinement, and none passes from one mode to another", async () => {
      let mode = "ask";
      const box = await createTerminals({ limits: { mode: () => mode } });
      const { start, enter, shows, tmux, prepare, run, shell, pidIn, exists, toolbox, sandbox } = box;
      await start("echo $$ > free");
      const free = await pidIn("free");
      const own = await toolbox.terminals.startForUser(false);
      const cleared = await prepare("tmux", { command: atOnce("new-session touch stale") });

      mode = "sandbox";
      await shell("echo shared > /tmp/note");
      expect(isAlive(free)).toBe(false);
      expect((await run(cleared)).content).toContain("mode or the workspace has changed");
      expect(await prepare("tmux", { command: "send-keys 1 a" })).toMatchObject({ confined: true });
      await start(`'cat /tmp/note; touch inside ${sandbox.home}/outside'`);
      await shows(/^shared\n.*Read-only file system.*sandbox may have blocked/ms);
      expect([exists("inside"), exists("../home/outside"), exists("stale")]).toEqual([true, false, false]);
      await enter("echo clients: $(cat /proc/[0-9]*/comm | grep -c tmux)");
      await shows(/^clients: 2$/m);

      expect(toolbox.terminals.users).toEqual([own]);
      expect((await tmux("list-sessions")).content).not.toContain("user_1");
      expect((await tmux("send-keys user_1 a")).content).toContain("There is no session user_1");

      mode = "plan";
      expect((await tmux("inspect-pane 1")).status).toBe("failed");
      await start("touch planned");
      await shows("Read-only file system");
      expect(exists("planned")).toBe(false);
    });
  });
});
