// Asks a host or the server every 2 ms, on a connection and in a thread of its own, so that the benchmark's own work
// does not count as their silence. Told to stop, it posts the longest wait.
import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

const { socket: path, url, headers } = workerData;
const socket = path && connect(path);
let id = 0;

async function ask() {
  if (!socket) return text((await once(get(url, { headers }), "response"))[0]);
  socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method: "host/ping", params: {} })}\n`);
  return once(socket, "data");
}

if (socket) await once(socket, "data");
await ask();
let isOver = false;
parentPort.once("message", () => {
  isOver = true;
});
parentPort.postMessage("ready");
let longest = 0;
while (!isOver) {
  const start = performance.now();
  await ask();
  longest = Math.max(longest, performance.now() - start);
  await sleep(2);
}
socket?.destroy();
parentPort.postMessage(longest);
