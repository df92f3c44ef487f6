import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { hostFiles, type Places } from "../../config/places.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { hostRecords } from "./records.ts";
import { socketChannel } from "./socket-channel.ts";

const SUSPECT_AFTER_MS = 1000;
const GIVE_UP_AFTER_MS = 20_000;

export interface ConnectOptions {
  signal?: AbortSignal;
  /** Waits until a frozen host runs again or ends. */
  patient?: boolean;
}

/** Connects to a conversation's host; `null` when there is none. A frozen host still owns it, and is refused. */
export function connectToHost(
  places: Places,
  id: string,
  { signal, patient }: ConnectOptions = {},
): Promise<LineChannel | null> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const path = hostFiles(places, id).socket;
    if (!existsSync(path)) return resolve(null);
    const socket = connect(path);
    const channel = socketChannel(socket);
    let waiting = true;
    const settle = (outcome: LineChannel | null, failure?: unknown): void => {
      if (!waiting) return;
      waiting = false;
      for (const timer of timers) clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      if (!outcome) socket.destroy();
      if (failure === undefined) resolve(outcome);
      else reject(failure);
    };
    const giveUp = (): void => settle(null, signal?.reason);
    const refuse = (): void => settle(null, frozenHost(places, id));
    const suspect = async (): Promise<unknown> => (await isStopped(pidOf(places, id))) && refuse();
    const timers = patient ? [] : [setTimeout(suspect, SUSPECT_AFTER_MS), setTimeout(refuse, GIVE_UP_AFTER_MS)];
    signal?.addEventListener("abort", giveUp);
    // The error comes a turn of the event loop sooner than the close, so a host is started before the view loads.
    socket.once("error", () => settle(null)).once("close", () => settle(null));
    // The kernel accepts for a frozen host too. Only a running one sends its empty first line.
    socket.once("data", () => {
      socket.pause();
      settle(channel);
    });
  });
}

export function frozenHost(places: Places, id: string, pid: number | undefined = pidOf(places, id)): Refusal {
  const cure = `Resume it with "kill -CONT ${pid}", or end it with "kill -9 ${pid}".`;
  return new Refusal(
    "locked",
    `The host of ${id} (PID ${pid}) does not answer, and still holds the conversation. ${cure}`,
  );
}

function pidOf(places: Places, id: string): number | undefined {
  return hostRecords(places).find(({ conversation }) => conversation === id)?.pid;
}

function isStopped(pid: number | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    execFile("ps", ["-o", "stat=", "-p", `${pid}`], (_error, state) => resolve(state.includes("T")));
  });
}
