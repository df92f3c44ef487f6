// Asks a host every 2 ms, on a connection and in a thread of its own, so that no view's work counts as the host's.
// Told to stop, it posts the longest wait.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

const socket = connect(workerData);
await once(socket, "data");
let isOver = false;
parentPort.once("message", () => {
  isOver = true;
});
parentPort.postMessage("ready");
let longest = 0;
for (let id = 1; !isOver; id++) {
  const start = performance.now();
  socket.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "host/ping", params: {} })}\n`);
  await once(socket, "data");
  longest = Math.max(longest, performance.now() - start);
  await sleep(2);
}
socket.destroy();
parentPort.postMessage(longest);
