import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serverRecordFile } from "../../client/server-record.ts";
import type { Site } from "../../config/site.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { type CheckedServer, checkServer, holdLifeline } from "./checks.ts";
import { serverLog, startServerAgain } from "./find-server.ts";
import { ServerPulse } from "./server-pulse.ts";

const MOST_RESTARTS = 3;
const RESTARTS_COUNT_FOR_MS = 10 * 60 * 1000;
/** Between two lifelines to a server that still runs, as when a proxy cuts quiet connections. */
const RECONNECT_MS = 1000;

export interface Keeping {
  site: Site;
  conversation: string;
  /** The machine that the conversation is on, if not this one. */
  machine?: string;
  say(line: string): void;
  onRestart(server: CheckedServer): Promise<void>;
  /** Ends the keeping, which then rejects. */
  signal: AbortSignal;
}

/**
 * Notices when the server ends. One that Segue started, and that died, is started again at the same address, where an
 * open tab finds it. Resolves with what to tell the user once the server is gone for good; with `null` if the server
 * has no lifeline.
 */
export async function keepServer(first: CheckedServer, keeping: Keeping): Promise<string | null> {
  const { site, conversation, machine, say, onRestart, signal } = keeping;
  const subject = `The server at ${first.url}`;
  const again = "/restart web starts another.";
  let restarts: number[] = [];
  for (let server = first; ; ) {
    const pulse = new ServerPulse(site.places, server, say);
    const ending = await holdLifeline(server, signal, (text) => pulse.heard(text)).finally(() => pulse.stop());
    const { target } = server;
    if (ending === "unknown") return null;
    if (ending === "unused") return `${subject} has exited, since no browser used it. ${again}`;
    const survivor =
      ending === "cut" && (await checkServer(site, target, conversation, signal, machine).catch(() => null));
    if (survivor) {
      server = survivor;
      await sleep(RECONNECT_MS, undefined, { signal });
      continue;
    }
    signal.throwIfAborted();
    if (!target.onDemand) {
      const what = ending === "stopped" ? "was stopped" : "no longer answers";
      return `${subject} ${what}. Segue did not start it, so start it again yourself; an open tab then reconnects.`;
    }
    // A frozen server that `segue stop --all` has to kill says nothing, but its record is taken away first.
    if (ending === "stopped" || !existsSync(serverRecordFile(site.places))) return `${subject} was stopped. ${again}`;

    restarts = [...restarts.filter((time) => time > Date.now() - RESTARTS_COUNT_FOR_MS), Date.now()];
    if (restarts.length > MOST_RESTARTS) {
      return `${subject} keeps dying, so it is not started again. See ${serverLog(site)}. ${again}`;
    }
    try {
      server = await checkServer(site, await startServerAgain(site, target, signal), conversation, signal, machine);
      if (server.url !== first.url) return `${subject} died. Another runs at ${server.url}; /restart web opens it.`;
      await onRestart(server);
    } catch (error) {
      signal.throwIfAborted();
      return `${subject} died, and could not be started again. ${messageOf(error)}`;
    }
  }
}
