import type { Server } from "node:http";
import type { ServerFlags } from "./flags.ts";

const WATCH_EVERY_MS = 500;

/** Resolves when the server should exit. Hosts are processes of their own, and go on. */
export function untilDone(server: Server, { onDemand, exitOnParentDeath, watchPid }: ServerFlags): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => resolve();
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, done);
    if (onDemand !== undefined) whenUnused(server, onDemand * 1000, done);
    const parent = process.ppid;
    if (exitOnParentDeath) setInterval(() => process.ppid !== parent && done(), WATCH_EVERY_MS);
    if (watchPid) setInterval(() => !isRunning(watchPid) && done(), WATCH_EVERY_MS);
  });
}

/** An open tab holds a WebSocket, or keeps asking for the list. */
function whenUnused(server: Server, ms: number, done: () => void): void {
  let open = 0;
  const timer = setTimeout(() => open === 0 && done(), ms);
  server.on("connection", (socket) => {
    open++;
    socket.once("close", () => {
      open--;
      timer.refresh();
    });
  });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
