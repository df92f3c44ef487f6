import type { ChildProcess } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { hostFiles } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import type { HostLaunch, HostStartFailure } from "../../protocol/requests.ts";
import { hostProcess, type SpareHost } from "./spare.ts";

/** Starts a host, and resolves once it listens, has said why it will not, or is worth starting again. */
export function spawnHost(site: Site, launch: HostLaunch, spare?: SpareHost): Promise<HostStartFailure | null> {
  const { log } = hostFiles(site.places, launch.conversation);
  const early = spare?.take();
  // A spare had no log while it loaded, so the next try is the one to tell why it ended.
  if (early) return answerOf(early, { ...launch, errorLog: log }, () => null);
  const errors = openSync(log, "a", 0o600);
  const host = hostProcess(site.programs, site.env, errors);
  closeSync(errors);
  return answerOf(host, launch, (cause = `see ${log}.`) => ({
    kind: "storage",
    message: `The host did not start: ${cause}`,
  }));
}

function answerOf(
  host: ChildProcess,
  launch: HostLaunch,
  failure: (cause?: string) => HostStartFailure | null,
): Promise<HostStartFailure | null> {
  host.stdin?.end(JSON.stringify(launch));
  return new Promise((resolve) => {
    let answer = "";
    host.on("error", (error) => resolve(failure(error.message)));
    host.stdout?.setEncoding("utf8").on("data", (text: string) => {
      answer += text;
      if (!answer.endsWith("\n")) return;
      resolve(JSON.parse(answer));
      host.stdout?.destroy();
      // Not sooner, or a view would end in silence with a host that is killed as it starts.
      host.unref();
    });
    host.on("close", (_code, signal) => resolve(signal ? null : failure()));
  });
}
