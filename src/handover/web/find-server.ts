import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { readServerRecord, type ServerStart } from "../../client/server-record.ts";
import type { Site } from "../../client/site.ts";
import { openRuntime } from "../../config/places.ts";
import { Refusal } from "../../protocol/refusal.ts";

const UNUSED_SECONDS = 30 * 60;
const RIVAL_WAIT_MS = 2000;
const MOST_STARTS = 4;

export interface Target {
  /** With no slash at its end. */
  url: string;
  /** `GPTME_SERVER_URL` names it. */
  named: boolean;
  /** That of the recorded server. It is sent only to a server that has proved that it knows it. */
  key?: string;
}

/** The server that `GPTME_SERVER_URL` names, else the user's running one, else a new one. It sends no request. */
export async function findServer(site: Site, say: (line: string) => void, signal: AbortSignal): Promise<Target> {
  const { places, env } = site;
  let record = readServerRecord(places);
  const named = env.GPTME_SERVER_URL?.trim();
  if (named) return { url: baseUrl(named), named: true, key: record?.key };

  for (let starts = 0; !record; starts++) {
    if (starts === MOST_STARTS) throw new Refusal("unavailable", `segue-server did not start. See ${logFile(site)}.`);
    const { failure, warning } = await startServer(site);
    if (failure)
      throw new Refusal("unavailable", `${failure} To use a server that runs already, set GPTME_SERVER_URL.`);
    if (warning) say(warning);
    // Another terminal's server may have won the race, and be about to listen.
    const deadline = Date.now() + RIVAL_WAIT_MS;
    for (record = readServerRecord(places); !record && Date.now() < deadline; record = readServerRecord(places)) {
      await sleep(50, undefined, { signal });
    }
  }
  return { url: record.url, named: false, key: record.key };
}

function baseUrl(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) {
    return url.origin + url.pathname.replace(/\/$/, "");
  }
  const shown = text.includes("@") ? "has a user name in it" : `is "${text}"`;
  throw new Refusal("invalid", `GPTME_SERVER_URL ${shown}. Expected an address such as http://127.0.0.1:5700.`);
}

/** In a session of its own, holding nothing of the terminal's. */
function startServer(site: Site): Promise<ServerStart> {
  const errors = openSync(logFile(site), "a", 0o600);
  const server = spawn(process.execPath, [join(site.programs, "segue-server.cjs"), `--on-demand=${UNUSED_SECONDS}`], {
    cwd: existsSync(site.cwd) ? site.cwd : "/",
    env: site.env,
    detached: true,
    stdio: ["ignore", "pipe", errors],
  });
  closeSync(errors);
  server.unref();
  return new Promise((resolve) => {
    let failure = `segue-server did not start. See ${logFile(site)}.`;
    server.on("error", (error) => resolve({ failure: `segue-server did not start: ${error.message}.` }));
    server.on("close", () => resolve({ failure }));
    if (!server.stdout) return;
    createInterface(server.stdout).once("line", (line) => {
      const start: ServerStart = JSON.parse(line);
      // One that failed holds the lock until it has gone, and a second try would take it for a rival.
      if (start.failure) failure = start.failure;
      else resolve(start);
      server.stdout?.destroy();
    });
  });
}

function logFile({ places }: Site): string {
  return join(openRuntime(places), "server.log");
}
