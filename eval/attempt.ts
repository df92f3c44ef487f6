import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import type { Site } from "../src/config/site.ts";
import type { ToolFormat } from "../src/protocol/message.ts";
import type { ApprovalMode } from "../src/protocol/permissions.ts";
import { LOG_FILE } from "../src/store/ids.ts";
import { readLog } from "../src/store/read.ts";
import { runCheck } from "./check.ts";
import { type Counts, countsIn } from "./counts.ts";
import type { Task } from "./tasks.ts";

export interface Setting {
  /** Its data and logs folders are scratch ones. */
  site: Site;
  /** The same path for every attempt: it is in the system prompt, which a server can then keep cached. */
  workspace: string;
  mode: ApprovalMode;
  model?: string;
  maxSteps: number;
  /** In seconds. */
  timeout: number;
  signal: AbortSignal;
}

export interface Attempt extends Counts {
  task: string;
  format: ToolFormat;
  passed: boolean;
  model?: string;
  /** Why Segue did not end well, if it did not. */
  error?: string;
}

/** Has the model try a task, and checks the result. The conversation's folder keeps the files and the check's output. */
export async function attempt(task: Task, format: ToolFormat, setting: Setting): Promise<Attempt> {
  const { site, workspace, signal } = setting;
  const name = `${format}-${task.name}`;
  const folder = join(site.places.logs, name);
  mkdirSync(workspace);
  for (const [path, content] of Object.entries(task.files)) {
    mkdirSync(dirname(join(workspace, path)), { recursive: true });
    writeFileSync(join(workspace, path), content);
  }

  const error = await runSegue(["--name", name, "--tool-format", format, task.prompt], setting);
  signal.throwIfAborted();
  const log = existsSync(join(folder, LOG_FILE)) ? readLog(folder).messages : [];
  // Segue may have refused to start, and unconfined work can remove its own workspace.
  for (const each of [folder, workspace]) mkdirSync(each, { recursive: true });
  const { passed, output } = await runCheck(task.check, { ...setting, folder }, signal);
  signal.throwIfAborted();
  writeFileSync(join(folder, "check.txt"), output);
  renameSync(workspace, join(folder, "files"));
  const model = log.findLast(({ metadata }) => metadata?.model)?.metadata?.model;
  return { task: task.name, format, passed, model, error, ...countsIn(log, format) };
}

/** Resolves with what went wrong, if anything did. */
async function runSegue(args: string[], setting: Setting): Promise<string | undefined> {
  const { site, workspace, mode, model, maxSteps, timeout, signal } = setting;
  // MCP servers run outside the sandbox, and their tools differ from one user to the next.
  const flags = ["-n", "--tools=-mcp", "--approvals", mode, "--max-steps", `${maxSteps}`];
  const child = spawn(
    process.execPath,
    [join(site.programs, "segue.cjs"), ...flags, ...(model ? ["--model", model] : []), ...args],
    { cwd: workspace, env: site.env, stdio: ["ignore", "ignore", "pipe"], timeout: timeout * 1000 },
  );
  const stop = (): boolean => child.kill();
  signal.addEventListener("abort", stop);
  const [complaints, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
  signal.removeEventListener("abort", stop);
  if (child.killed) return `Stopped after ${timeout} s.`;
  return code === 0 ? undefined : complaints.trim().split("\n").at(-1) || `Segue ended with ${code ?? "a signal"}.`;
}
