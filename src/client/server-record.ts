import { createHmac } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { isIPv4 } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openRuntime, type Places } from "../config/places.ts";
import { readBounded } from "../config/read.ts";
import { tryJson } from "../protocol/json.ts";
import { lockHolder } from "../store/lock.ts";

/** How terminals find the user's server. It counts only while its writer holds the runtime folder's lock. */
export interface ServerRecord {
  pid: number;
  url: string;
  /** The address that the server listens on, which may be a wildcard. */
  host?: string;
  /** Where other devices reach it: its own address beyond loopback, or else its proxy's. */
  remoteUrl?: string;
  /** A secret of this one process. It proves itself with it, and accepts it in place of the token. */
  key: string;
  /** A terminal started it, for `/restart web`. */
  onDemand: boolean;
}

/** The one line that a server started on demand prints. With neither, it or a rival is about to be recorded. */
export interface ServerStart {
  failure?: string;
  warning?: string;
}

/** Sent with `GET /api/v2/version`, whose reply then has `segue.proof`. */
export const CHALLENGE_HEADER = "segue-challenge";

const STOP_WAIT_MS = 5000;

export function proofOf(key: string, challenge: string): string {
  return createHmac("sha256", key).update(challenge).digest("hex");
}

export function serverRecordFile(places: Places): string {
  return join(openRuntime(places), "server.json");
}

/** `null` also when the server was killed and left its record behind. */
export function readServerRecord(places: Places): ServerRecord | null {
  const record = tryJson(readIfThere(serverRecordFile(places))) as ServerRecord | undefined;
  return record?.pid && lockHolder(places.runtime) === record.pid ? record : null;
}

export function tokenFile(places: Places): string {
  return join(places.data, "server-token");
}

/** The token that a segue-server or a gptme-server made for itself. */
export function savedToken(places: Places): string | null {
  return readIfThere(tokenFile(places)).trim() || null;
}

/** `hostname` is in the form of `URL.hostname`. */
export function isLoopback(hostname: string): boolean {
  return hostname === "localhost" || hostname === "[::1]" || (isIPv4(hostname) && hostname.startsWith("127."));
}

/** Stops a server that a terminal started, never one that the user did. Resolves once it has ended. */
export async function stopStartedServer(places: Places): Promise<boolean> {
  const record = readServerRecord(places);
  if (!record?.onDemand) return false;
  process.kill(record.pid, "SIGTERM");
  const deadline = Date.now() + STOP_WAIT_MS;
  while (lockHolder(places.runtime) === record.pid) {
    if (Date.now() > deadline) {
      // A parked terminal takes a record that is left behind for a crash, and starts the server again.
      rmSync(serverRecordFile(places), { force: true });
      process.kill(record.pid, "SIGKILL");
    }
    await sleep(25);
  }
  return true;
}

function readIfThere(file: string): string {
  return existsSync(file) ? readBounded(file).toString() : "";
}
