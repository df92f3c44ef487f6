import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openRuntime } from "../../config/places.ts";
import { findProgram } from "../../config/programs.ts";
import type { Site } from "../../config/site.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { oneLine } from "../text.ts";
import { ISOLATION } from "./bubblewrap.ts";
import { unfitWorkspace } from "./policy.ts";
import { SANDBOX_EXEC } from "./seatbelt.ts";

const TRIAL_MS = 10_000;
const NAMESPACES_OFF =
  "Allow user namespaces: set the sysctls user.max_user_namespaces above 0 and kernel.unprivileged_userns_clone to 1. " +
  "On Ubuntu, give bwrap an AppArmor profile; in a container, relax its seccomp profile";

export function noSandbox(cause: string): Refusal {
  return new Refusal("invalid", `There is no sandbox here: ${cause}.`);
}

/** What the sandbox's program said as it failed, with the cure where one is known. */
export function explained(complaint: string): string {
  const said = oneLine(complaint).replace(/\.$/, "") || "it ended at once";
  return /namespace|uid map|RTM_NEW|not permitted/i.test(complaint) ? `${said}. ${NAMESPACES_OFF}` : said;
}

export function sandboxProgram(site: Site, workspace: string): string {
  const unfit = unfitWorkspace(workspace, site);
  if (unfit) throw noSandbox(unfit);
  if (process.platform === "darwin" && existsSync(SANDBOX_EXEC)) return SANDBOX_EXEC;
  if (process.platform !== "linux") throw noSandbox("it needs Linux, or macOS with sandbox-exec");
  const program = findProgram("bwrap", workspace, site.env);
  if (program) return program;
  throw noSandbox('bwrap is not on PATH. Install bubblewrap, as with "apt install bubblewrap"');
}

/** As `trySandbox`, but a sandbox that has worked since the machine started is taken to work. If not, its own start says so. */
export async function requireSandbox(site: Site, workspace: string): Promise<void> {
  const mark = join(
    openRuntime(site.places),
    `works${sandboxProgram(site, workspace).replaceAll("/", "-").slice(-200)}`,
  );
  if (existsSync(mark)) return;
  await trySandbox(site, workspace);
  await writeFile(mark, "").catch(() => {});
}

/** Runs an empty sandbox, and refuses with the cause and the cure if that fails. Resolves with the program's path. */
export async function trySandbox(site: Site, workspace: string): Promise<string> {
  const program = sandboxProgram(site, workspace);
  const confinement =
    program === SANDBOX_EXEC
      ? ["-p", "(version 1)(allow default)"]
      : [...ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"];
  return new Promise((resolve, reject) => {
    execFile(
      program,
      [...confinement, "/bin/sh", "-c", ":"],
      { env: {}, cwd: "/", timeout: TRIAL_MS },
      (error, _out, complaint) => {
        if (error) reject(noSandbox(explained(complaint || error.message)));
        else resolve(program);
      },
    );
  });
}
