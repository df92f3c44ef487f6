import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import type { Environment } from "../../config/places.ts";

/** A host's process, in a session of its own. It loads its code, and then waits for its launch on standard input. */
export function hostProcess(programs: string, env: Environment, errors: number | "ignore"): ChildProcess {
  // The directory goes in the launch, since a process cannot start in one that was removed.
  const host = spawn(process.execPath, [join(programs, "segue-host.cjs")], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["pipe", "pipe", errors],
  });
  host.stdin?.on("error", () => {});
  return host;
}

/** A host's process that is started before it is known to be needed, so that it loads while the view does. */
export class SpareHost {
  #process: ChildProcess | null;

  constructor(programs: string, env: Environment) {
    const forget = (): void => void this.take();
    this.#process = hostProcess(programs, env, "ignore").on("error", forget).on("exit", forget);
  }

  /** Gives the process once, if it still runs. */
  take(): ChildProcess | null {
    const host = this.#process;
    this.#process = null;
    return host;
  }

  dismiss(): void {
    this.take()?.kill("SIGKILL");
  }
}
