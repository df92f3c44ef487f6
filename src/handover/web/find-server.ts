import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { readServerRecord, type ServerRecord, type ServerStart } from "../../client/server-record.ts";
import { openRuntime } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import { Refusal } from "../../protocol/refusal.ts";

const UNUSED_SECONDS = 30 * 60;
const RECORD_WAIT_MS = 2000;
const MOST_STARTS = 4;

export interface Target {
  /** With no slash at its end. */
  url: string;
  /** `GPTME_SERVER_URL` names it. */
  named: boolean;
  /** That of the recorded server. It is sent only to a server that has proved that it knows it. */
  key?: string;
  /** Where a server that a terminal started listens. The user's own server has none. */
  onDemand?: { host: string; port: string };
}

/** The server that `GPTME_SERVER_URL` names, else the user's running one, else a new one. It sends no request. */
export async function findServer(site: Site, say: (line: string) => void, signal: AbortSignal): Promise<Target> {
  const named = site.env.GPTME_SERVER_URL?.trim();
  if (!named) return runningServer(site, [], say, signal);
  const url = baseUrl(named);
  const record = readServerRecord(site.places);
  return { url, named: true, key: record?.key, onDemand: record?.url === url ? targetOf(record).onDemand : undefined };
}

/** Starts a server in place of one that died, unless another terminal has done so. */
export async function startServerAgain(site: Site, { key, onDemand }: Target, signal: AbortSignal): Promise<Target> {
  // A killed process may lose its sockets a moment before its lock.
  await recordOnce(site, (record) => !record || record.key !== key, signal);
  const address = onDemand ? [`--host=${onDemand.host}`, `--port=${onDemand.port}`] : [];
  return runningServer(site, address, () => {}, signal);
}

async function runningServer(
  site: Site,
  flags: string[],
  say: (line: string) => void,
  signal: AbortSignal,
): Promise<Target> {
  let record = readServerRecord(site.places);
  for (let starts = 0; !record; starts++) {
    if (starts === MOST_STARTS) throw new Refusal("unavailable", `segue-server did not start. See ${serverLog(site)}.`);
    const { failure, warning } = await startServer(site, flags);
    if (failure)
      throw new Refusal("unavailable", `${failure} To use a server that runs already, set GPTME_SERVER_URL.`);
    if (warning) say(warning);
    // Another terminal's server may have won the race, and be about to listen.
    record = await recordOnce(site, Boolean, signal);
  }
  return targetOf(record);
}

/** The server's record once it is as expected, or else as it is after a short wait. */
async function recordOnce(
  { places }: Site,
  isExpected: (record: ServerRecord | null) => boolean,
  signal: AbortSignal,
): Promise<ServerRecord | null> {
  for (const deadline = Date.now() + RECORD_WAIT_MS; ; await sleep(50, undefined, { signal })) {
    const record = readServerRecord(places);
    if (isExpected(record) || Date.now() >= deadline) return record;
  }
}

function targetOf({ url, host, key, onDemand }: ServerRecord): Target {
  const { hostname, port } = new URL(url);
  return { url, named: false, key, onDemand: onDemand ? { host: host ?? hostname, port: port || "80" } : undefined };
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
function startServer(site: Site, flags: string[]): Promise<ServerStart> {
  const errors = openSync(serverLog(site), "a", 0o600);
  const program = join(site.programs, "segue-server.cjs");
  const server = spawn(process.execPath, [program, `--on-demand=${UNUSED_SECONDS}`, ...flags], {
    cwd: existsSync(site.cwd) ? site.cwd : "/",
    env: site.env,
    detached: true,
    stdio: ["ignore", "pipe", errors],
  });
  closeSync(errors);
  server.unref();
  return new Promise((resolve) => {
    let failure = `segue-server did not start. See ${serverLog(site)}.`;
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

export function serverLog({ places }: Site): string {
  return join(openRuntime(places), "server.log");
}
