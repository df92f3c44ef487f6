import { execFile } from "node:child_process";
import { connect } from "node:net";
import { hostFiles, type Places } from "../config/places.ts";
import { type LineChannel, lineChannel } from "../protocol/lines.ts";
import { Refusal } from "../protocol/refusal.ts";
import { hostRecords } from "./records.ts";

const SUSPECT_AFTER_MS = 1000;
const GIVE_UP_AFTER_MS = 20_000;

/** Connects to a conversation's host; `null` when there is none. A frozen one still owns it, and is refused. */
export function connectToHost(places: Places, id: string): Promise<LineChannel | null> {
  const socket = connect(hostFiles(places, id).socket);
  const channel = lineChannel(socket);
  return new Promise((resolve, reject) => {
    let waiting = true;
    const settle = (outcome: LineChannel | null | Refusal): void => {
      if (!waiting) return;
      waiting = false;
      for (const timer of timers) clearTimeout(timer);
      if (outcome !== channel) socket.destroy();
      if (outcome instanceof Refusal) reject(outcome);
      else resolve(outcome);
    };
    const pid = (): number | undefined => hostRecords(places).find(({ conversation }) => conversation === id)?.pid;
    const timers = [
      setTimeout(async () => (await isStopped(pid())) && settle(frozenHost(id, pid())), SUSPECT_AFTER_MS),
      setTimeout(() => settle(frozenHost(id, pid())), GIVE_UP_AFTER_MS),
    ];
    // The error comes a turn of the event loop sooner than the close, so a host is started before the view loads.
    socket.once("error", () => settle(null)).once("close", () => settle(null));
    // The kernel accepts for a frozen host too. Only a running one sends its empty first line.
    socket.once("data", () => {
      socket.pause();
      settle(channel);
    });
  });
}

export function frozenHost(id: string, pid: number | undefined): Refusal {
  const cure = `Resume it with "kill -CONT ${pid}", or end it with "kill -9 ${pid}".`;
  return new Refusal(
    "locked",
    `The host of ${id} (PID ${pid}) does not answer, and still holds the conversation. ${cure}`,
  );
}

function isStopped(pid: number | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    execFile("ps", ["-o", "stat=", "-p", `${pid}`], (_error, state) => resolve(state.includes("T")));
  });
}
