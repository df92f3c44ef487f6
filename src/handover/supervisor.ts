import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import type { TerminalKind } from "../protocol/views.ts";

export interface Restart {
  kind: TerminalKind;
  argv: string[];
  cwd: string;
}

const PROGRAMS: Record<TerminalKind, string> = { cli: "segue.cjs", tui: "segue-tui.cjs" };
const MARK = "SEGUE_SUPERVISED";
const ASKS_FOR_ANOTHER = 85;
const FORWARDED = ["SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT"] as const;

/** Whether a restart began this process. The mark is removed, so that nothing started from here inherits it. */
export function takeSupervision(): boolean {
  const supervised = process.env[MARK] !== undefined && process.send !== undefined;
  delete process.env[MARK];
  // A view must not outlive the process that the user's shell waits for.
  if (supervised) process.once("disconnect", () => process.kill(process.pid, "SIGHUP"));
  return supervised;
}

/** Asks the supervisor for another view. Returns the code to exit with. */
export function requestRestart(restart: Restart): Promise<number> {
  return new Promise((resolve) => process.send?.(restart, () => resolve(ASKS_FOR_ANOTHER)));
}

/** Node 20 has no execve, so the first process stays, and runs each later view as its only child. */
export async function supervise(programs: string, first: Restart): Promise<number> {
  let child: ChildProcess | undefined;
  for (const signal of FORWARDED) process.on(signal, () => child?.kill(signal));
  let next: Restart | null = first;
  let code = ASKS_FOR_ANOTHER;
  while (next && code === ASKS_FOR_ANOTHER) {
    const view: ChildProcess = spawn(process.execPath, [join(programs, PROGRAMS[next.kind]), ...next.argv], {
      cwd: existsSync(next.cwd) ? next.cwd : undefined,
      env: { ...process.env, [MARK]: "1" },
      stdio: ["inherit", "inherit", "inherit", "ipc"],
    });
    child = view;
    next = null;
    view.on("message", (restart: Restart) => {
      next = restart;
    });
    code = await new Promise((resolve, reject) => {
      view.on("error", reject);
      view.on("close", (status, signal) => resolve(signal ? 128 + constants.signals[signal] : (status ?? 1)));
    });
  }
  return code;
}
