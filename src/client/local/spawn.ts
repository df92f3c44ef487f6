import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { hostFiles } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import type { HostLaunch, HostStartFailure } from "../../protocol/requests.ts";

/** Starts a host in a session of its own, and resolves once it listens or has said why it will not. */
export function spawnHost(site: Site, launch: HostLaunch): Promise<HostStartFailure | null> {
  const { log } = hostFiles(site.places, launch.conversation);
  const errors = openSync(log, "a", 0o600);
  // The directory goes in the launch, since a process cannot start in one that was removed.
  const host = spawn(process.execPath, [join(site.programs, "segue-host.cjs")], {
    cwd: "/",
    env: site.env,
    detached: true,
    stdio: ["pipe", "pipe", errors],
  });
  closeSync(errors);
  host.stdin?.on("error", () => {}).end(JSON.stringify(launch));
  return new Promise((resolve) => {
    const failed = (cause: string): void => resolve({ kind: "storage", message: `The host did not start: ${cause}` });
    let answer = "";
    host.on("error", (error) => failed(error.message));
    host.stdout?.setEncoding("utf8").on("data", (text: string) => {
      answer += text;
      if (!answer.endsWith("\n")) return;
      resolve(JSON.parse(answer));
      host.stdout?.destroy();
      // Not sooner, or a view would end in silence with a host that is killed as it starts.
      host.unref();
    });
    host.on("close", (_code, signal) => (signal ? resolve(null) : failed(`see ${log}.`)));
  });
}
