import type { Channel } from "../../../protocol/peer.ts";
import { Refusal } from "../../../protocol/refusal.ts";

const HANDSHAKE_MS = 10_000;

export function unreachable(): Refusal {
  return new Refusal("unavailable", `No server answers at ${location.host}. Check that segue-server runs.`);
}

export function openSocket(address: string, protocols: string[]): Promise<Channel> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(address, protocols);
    const timer = setTimeout(() => socket.close(), HANDSHAKE_MS);
    socket.onclose = () => reject(unreachable());
    socket.onopen = () => {
      clearTimeout(timer);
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
