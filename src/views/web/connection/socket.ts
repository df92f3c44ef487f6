import type { Channel } from "../../../protocol/peer.ts";
import { Refusal } from "../../../protocol/refusal.ts";

const HANDSHAKE_MS = 10_000;

export function unreachable(): Refusal {
  return new Refusal("unavailable", `No server answers at ${location.host}. Check that segue-server runs.`);
}

/** The signal gives up a socket that has not opened yet. */
export function openSocket(address: string, protocols: string[], signal?: AbortSignal): Promise<Channel> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const socket = new WebSocket(address, protocols);
    const stopWaiting = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", fail);
    };
    const fail = (): void => {
      stopWaiting();
      socket.close();
      reject(signal?.aborted ? signal.reason : unreachable());
    };
    const timer = setTimeout(fail, HANDSHAKE_MS);
    signal?.addEventListener("abort", fail);
    socket.onclose = fail;
    socket.onopen = () => {
      stopWaiting();
      resolve(channelOf(socket));
    };
  });
}

function channelOf(socket: WebSocket): Channel {
  let closed: (() => void) | null = null;
  const end = (): void => {
    socket.onmessage = null;
    if (closed) queueMicrotask(closed);
    closed = null;
  };
  return {
    send(text) {
      if (socket.readyState === WebSocket.OPEN) socket.send(text);
    },
    close() {
      socket.close();
      // On a dead connection the close event would take minutes.
      end();
    },
    listen(onText, onClose) {
      closed = onClose;
      socket.onmessage = ({ data }) => onText(data);
      socket.onclose = end;
    },
  };
}
