import type { WebSocket } from "ws";
import { tryJson } from "../../protocol/json.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import { failureText } from "../../protocol/peer.ts";

const MOST_BYTES_WAITING = 256 * 1024;
const PING_EVERY_MS = 25_000;

/** Passes frames between a browser and a host. The server keeps no state of the conversation for it. */
export async function bridge(socket: WebSocket, dial: (signal: AbortSignal) => Promise<LineChannel>): Promise<void> {
  const gone = new AbortController();
  const early: string[] = [];
  let fromBrowser = (text: string): void => void early.push(text);
  // A line feed is only white space in JSON, but would end the host's line.
  socket.on("message", (data) => fromBrowser(data.toString().replaceAll("\n", " ")));
  socket.on("close", () => gone.abort());
  dropWhenSilent(socket);

  try {
    const host = await dial(gone.signal);
    if (gone.signal.aborted) host.close();
    socket.on("close", () => host.close());
    fromBrowser = (text) => host.send(text);
    relay(host, socket);
  } catch (error) {
    fromBrowser = (text) => {
      socket.send(failureText((tryJson(text) as { id?: number } | undefined)?.id ?? null, error));
      socket.close();
    };
  }
  for (const text of early.splice(0)) fromBrowser(text);
}

/** A tab that stalls stops the reading, so the host sees a stalled view and sends a snapshot later. */
function relay(host: LineChannel, socket: WebSocket): void {
  let waiting = 0;
  host.listen(
    (text) => {
      waiting += text.length;
      if (waiting > MOST_BYTES_WAITING) host.pause();
      socket.send(text, () => {
        waiting -= text.length;
        if (waiting <= MOST_BYTES_WAITING) host.resume();
      });
    },
    () => socket.close(),
  );
}

/** A phone that went to sleep closes nothing, and would stay among the views. Pings also keep proxies from timing out. */
export function dropWhenSilent(socket: WebSocket): void {
  let missed = 0;
  const timer = setInterval(() => (missed++ < 2 ? socket.ping() : socket.terminate()), PING_EVERY_MS);
  socket.on("pong", () => {
    missed = 0;
  });
  socket.on("close", () => clearInterval(timer));
}
