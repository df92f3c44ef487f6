import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { createSandbox } from "./sandbox.ts";
import { siteOf } from "./view.ts";

/** A real toolbox in a sandbox, closed with the test. Calls run with no approval. */
export async function createToolbox({ env, sandbox: given, allowHosts = () => null, limits, ...options } = {}) {
  const sandbox = given ?? (await createSandbox(env));
  const seen = { jobs: 0, exits: [], warnings: [], live: [] };
  const folder = sandbox.folder("c");
  const toolbox = new Toolbox({
    workspace: sandbox.workspace,
    folder,
    site: siteOf(sandbox),
    limits: {
      mode: () => "ask",
      rules: () => [],
      grants: () => [],
      allowHosts,
      skills: () => [],
      configured: () => ({ keyNames: [], scripts: [] }),
      ...limits,
    },
    todos: () => [],
    onJobs: (count) => {
      seen.jobs = count;
    },
    onJobExit: ({ line }) => seen.exits.push(line),
    warn: (text) => seen.warnings.push(text),
    ...options,
  });
  onTestFinished(() => toolbox.close());

  const tool = (name) => [...toolbox.builtin, ...toolbox.mcp].find((each) => each.name === name);
  const prepare = (name, input) => tool(name).prepare(input);
  const run = (prepared, signal = new AbortController().signal) =>
    prepared.run({ signal, output: (text) => seen.live.push(text) });
  const call = async (name, input, signal) => run(await prepare(name, input), signal);
  const shell = (command, signal) => call("shell", { command }, signal);
  const path = (name) => join(sandbox.workspace, name);
  const text = (name) => readFileSync(path(name), "utf8");

  return {
    ...{ sandbox, folder, toolbox, seen, tool, prepare, run, call, shell, path, text },
    exists: (name) => existsSync(path(name)),
    /** What a command printed. */
    printed: async (command) => (await shell(command)).content.match(/```stdout\n(.*?)\n```/s)?.[1] ?? "",
    /** The PID that a command writes to a file, once it has. */
    async pidIn(name) {
      await expect.poll(() => text(name)).toMatch(/^\d+\n$/);
      return Number(text(name));
    },
  };
}
