import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../support/sandbox.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

test("the shell, its children, its jobs and MCP servers all end when the host is killed", async () => {
  const { model, sandbox } = await createWorld();
  const script = join(import.meta.dirname, "../support/mcp-server.mjs");
  const config = `[[mcp.servers]]\nname = "local"\ncommand = "${process.execPath}"\nargs = ["${script}"]\n`;
  sandbox.write(join(sandbox.places.config, "config.toml"), `[mcp]\nenabled = true\n${config}`);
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
