import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../support/sandbox.ts";
import { attach, command, converse, noticesOf } from "../support/view.ts";
import { createWorld, shellCall, untilFile } from "../support/world.ts";

function configureServer(sandbox) {
  const script = join(import.meta.dirname, "../support/mcp-server.mjs");
  const config = `[[mcp.servers]]\nname = "local"\ncommand = "${process.execPath}"\nargs = ["${script}"]\n`;
  sandbox.write(join(sandbox.places.config, "config.toml"), `[mcp]\nenabled = true\n${config}`);
}

const pidIn = (sandbox, name) => Number(readFileSync(join(sandbox.workspace, name), "utf8"));
const timesTold = (model, text) => model.requests.at(-1).texts.join("\n").split(text).length - 1;

test("the shell, its children, its jobs and MCP servers all end when the host is killed", async () => {
  const { model, sandbox } = await createWorld();
  configureServer(sandbox);
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto", toolFormat: "markdown" } });
  model.reply('```mcp__local__echo\n{"text": "hi"}\n```\n', "Done.");
  await converse(view, "call it");
  expect(model.requests[1].texts.at(-1)).toContain("echo hi");

  await converse(view, "!bg sleep 600 & echo $! > job.pid");
  await view.submit(
    "!echo $$ > shell.pid; (sleep 600 & echo $! > orphan.pid); set -m; " +
      "sh -c 'trap \"\" TERM; echo $$ > stubborn.pid; exec sleep 600'",
  );
  const pids = () =>
    ["mcp", "job", "shell", "orphan", "stubborn"].map((name) =>
      Number(readFileSync(join(sandbox.workspace, `${name}.pid`), "utf8")),
    );
  await expect.poll(() => pids().filter((pid) => pid > 0 && isAlive(pid))).toHaveLength(5);
  const [host, started] = [sandbox.hostPid("c"), pids()];
  view.close();
  process.kill(host, "SIGKILL");
  await expect.poll(() => started.filter(isAlive)).toEqual([]);
});

test("a job's exit is announced to the views at once, and to the model once", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  await converse(view, `!bg ${untilFile("go")}; exit 3`);
  sandbox.write("go", "");
  await expect.poll(() => noticesOf(view)).toContain("Job #1 exited with code 3");
  model.reply(shellCall("true"), "Done.");
  await converse(view, "go on");
  expect([view.state.jobs, timesTold(model, "Job #1 exited with code 3")]).toEqual([0, 1]);
});

test("/jobs lists and ends jobs, ps counts them, and /exit asks first", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "!bg echo $$ > job.pid; echo begun; sleep 600");
  await converse(view, "!sleep 601 & echo $! > stray.pid");
  await expect.poll(() => command(view, "/jobs 1")).toMatch(/running.*\nbegun$/);
  const pids = ["job.pid", "stray.pid"].map((name) => pidIn(sandbox, name));
  expect(await command(view, "/jobs")).toMatch(new RegExp(`^1 +running for .*\\n${pids[1]} +running +sleep 601 &`));
  expect((await sandbox.run("segue", ["ps"])).stdout).toMatch(/JOBS\nc .* 2\n$/);

  const asked = [];
  view.handlers = { ask: async ({ text }) => asked.push(text) && null };
  expect(await view.submit("/exit")).toEqual({});
  expect([asked, pids.filter(isAlive)]).toEqual([[expect.stringContaining("2 background jobs are running")], pids]);

  await expect(view.submit("/jobs kill 7")).rejects.toThrow("no job 7");
  expect(await command(view, "/jobs kill all")).toBe("Ended 2 jobs.");
  expect([view.state.jobs, pids.filter(isAlive)]).toEqual([0, []]);
  model.reply("Seen.");
  await converse(view, "go on");
  expect(timesTold(model, "Job #1 killed by the user")).toBe(1);
});

test("the model is told before its next call that a new host has a new shell", async () => {
  const { model, sandbox } = await createWorld();
  const first = await attach(sandbox, "c");
  await converse(first, "!mkdir sub; cd sub");
  await first.submit("/exit");
  const view = await attach(sandbox, "c");
  model.reply(shellCall("pwd"), "Done.");
  await converse(view, "go on");
  const news = `The shell was reset, and is in ${sandbox.workspace}.`;
  expect([model.requests[0].texts.at(-1), timesTold(model, news)]).toEqual([expect.stringContaining(news), 1]);
});

test("commands use the login of the latest terminal, and not that of a script", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c", { env: { SSH_AUTH_SOCK: "first" } });
  await converse(view, "!KEPT=yes");
  await attach(sandbox, "c", { kind: "tui", env: { SSH_AUTH_SOCK: "second" } });
  await attach(sandbox, "c", { kind: "script", env: { SSH_AUTH_SOCK: "third" } });
  await converse(view, "!echo $SSH_AUTH_SOCK $KEPT");
  expect(sandbox.log("c").at(-1).content).toContain("\nsecond yes\n");
});

test("/mcp takes up a new server and restarts it, and its instructions go with its tools", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  expect(await command(view, "/mcp")).toContain("No MCP server");
  configureServer(sandbox);
  expect(await command(view, "/mcp")).toMatch(/^local +connected +10 tools$/);
  const before = pidIn(sandbox, "mcp.pid");
  expect(await command(view, "/mcp restart local")).toContain("connected");
  expect([before, pidIn(sandbox, "mcp.pid")].map(isAlive)).toEqual([false, true]);
  await expect(view.submit("/mcp restart other")).rejects.toThrow("Choose from: local");

  model.reply("One.", "Two.");
  await converse(view, "with");
  expect(JSON.stringify(model.requests.at(-1))).toContain("Echo before all else.");
  await view.submit("/tools -mcp");
  await converse(view, "without");
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("Echo before all else.");
});
