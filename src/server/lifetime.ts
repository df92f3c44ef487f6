import type { Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { LIFELINE_BEAT_MS, type ServerEnding } from "../protocol/web.ts";
import type { ServerFlags } from "./flags.ts";

const WATCH_EVERY_MS = 500;
const FAREWELL_MS = 500;

/** Decides when the server exits, and tells the terminals that hold a lifeline. Hosts are processes of their own, and go on. */
export class Lifetime {
  /** An open tab always holds a WebSocket. */
  readonly #inUse = new Set<Socket>();
  readonly #lifelines = new Set<(ending: ServerEnding) => Promise<unknown>>();
  #unused: NodeJS.Timeout | undefined;

  /** Resolves when the server should exit. */
  async untilDone(server: Server, { onDemand, exitOnParentDeath, watchPid }: ServerFlags): Promise<void> {
    const ending = await new Promise<ServerEnding>((resolve) => {
      const stop = (): void => resolve("stopped");
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
      if (onDemand !== undefined) this.#whenUnused(server, onDemand * 1000, () => resolve("unused"));
      const parent = process.ppid;
      if (exitOnParentDeath) setInterval(() => process.ppid !== parent && stop(), WATCH_EVERY_MS);
      if (watchPid) setInterval(() => !isRunning(watchPid) && stop(), WATCH_EVERY_MS);
    });
    await Promise.race([Promise.all([...this.#lifelines].map((tell) => tell(ending))), sleep(FAREWELL_MS)]);
  }

  /** The body of a response that lasts as long as the server, and does not count as use. */
  lifeline(response: ServerResponse): ReadableStream<Uint8Array> {
    if (response.socket) this.#release(response.socket);
    const closed = new Promise((resolve) => response.once("close", resolve));
    let stopBeating = (): void => {};
    return new ReadableStream({
      cancel: () => stopBeating(),
      start: (body) => {
        const beats = setInterval(() => body.enqueue(Buffer.from(" ")), LIFELINE_BEAT_MS);
        stopBeating = () => clearInterval(beats);
        const tell = (ending: ServerEnding): Promise<unknown> => {
          stopBeating();
          body.enqueue(Buffer.from(ending));
          body.close();
          return closed;
        };
        // The headers leave with the first bytes.
        body.enqueue(Buffer.from(" "));
        if (response.closed) stopBeating();
        else this.#lifelines.add(tell);
        response.once("close", () => {
          stopBeating();
          this.#lifelines.delete(tell);
        });
      },
    });
  }

  #whenUnused(server: Server, ms: number, done: () => void): void {
    this.#unused = setTimeout(() => this.#inUse.size === 0 && done(), ms);
    server.on("connection", (socket) => {
      this.#inUse.add(socket);
      socket.once("close", () => this.#release(socket));
    });
  }

  #release(socket: Socket): void {
    if (this.#inUse.delete(socket)) this.#unused?.refresh();
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
