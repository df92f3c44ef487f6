import type { Socket } from "node:net";
import { type LineChannel, lineChannel } from "../../protocol/lines.ts";

type Written = (error?: Error | null) => void;

const passingOverClosedEnd =
  (written: Written): Written =>
  (error) =>
    written(["EPIPE", "ECONNRESET"].includes((error as NodeJS.ErrnoException | null)?.code ?? "") ? null : error);

/**
 * Lines between a view and a host. When a write finds the other end closed, Node drops what is still unread, such as a
 * host's last answer or a script's interrupt. Here only that write is lost, and the socket closes once it is read.
 */
export function socketChannel(socket: Socket): LineChannel {
  const { _write, _writev } = socket;
  socket._write = (chunk, encoding, written) => _write.call(socket, chunk, encoding, passingOverClosedEnd(written));
  socket._writev = (chunks, written) => _writev?.call(socket, chunks, passingOverClosedEnd(written));
  return lineChannel(socket);
}
