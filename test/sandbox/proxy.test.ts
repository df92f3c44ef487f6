import { once } from "node:events";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Refusal } from "../../src/protocol/refusal.ts";
import { createProxy, isThisMachine } from "../../src/tools/sandbox/proxy.ts";
import { serve } from "./support.ts";

/** `open` holds the connections that have not closed. */
async function listen(accept, allowHalfOpen = false) {
  const open = new Set();
  const server = createServer({ allowHalfOpen }, (socket) => {
    open.add(socket.on("error", () => {}).on("close", () => open.delete(socket)));
    accept(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of open) socket.destroy();
    server.close();
  });
  const { port } = server.address();
  return { open, port, host: `127.0.0.1:${port}` };
}

async function startProxy(options) {
  const proxy = createProxy({ env: {}, admit: async () => {}, refused() {}, ...options });
  const { open, port } = await listen((socket) => proxy.emit("connection", socket), true);
  const send = (line) => {
    const socket = connect(port, "127.0.0.1").on("error", () => {});
    socket.write(`${line} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n`);
    return socket;
  };
  return { open, send };
}

test("bad requests and bad answers get an error, and leave no connection open", async () => {
  const { send, open } = await startProxy();
  const answering = (bytes) => listen((socket) => socket.once("data", () => socket.end(bytes)));
  const fars = await Promise.all(["", "nonsense", "HTTP/1.1 042 Odd\r\n\r\n"].map(answering));
  fars.push(await listen((socket) => socket.once("data", () => socket.resetAndDestroy())));
  const lines = ["GET /", "GET http://[", "GET ftp://a.invalid/", "CONNECT :", "CONNECT a.invalid:99999"];
  for (const line of [...lines, ...fars.map(({ host }) => `GET http://${host}/`)])
    expect(await text(send(line)), line).toMatch(/^HTTP\/1.1 (400|502)/);
  await expect.poll(() => [open, ...fars.map((far) => far.open)].map(({ size }) => size)).toEqual([0, 0, 0, 0, 0]);
});

test("a request whose client has left before it is admitted is not sent", async () => {
  const far = await serve();
  let connections = 0;
  far.server.on("connection", () => connections++);
  let waits = false;
  const admit = async ({ pathname }, signal) => {
    waits = true;
    if (pathname === "/left") await once(signal, "abort");
  };
  const { send, open } = await startProxy({ admit });
  const client = send(`GET ${far.url}/left`);
  await expect.poll(() => waits).toBe(true);
  client.destroy();
  await expect.poll(() => open.size).toBe(0);
  expect(await text(send(`GET ${far.url}/stayed`))).toContain("served");
  expect([far.seen, connections]).toEqual([["/stayed"], 1]);
});

test("a refused tunnel closes although its client has sent more", async () => {
  const admit = async () => {
    await new Promise((sent) => client.write("early", sent));
    throw new Refusal("denied", "No.");
  };
  const { send, open } = await startProxy({ admit });
  const client = send("CONNECT a.invalid:443");
  expect(await text(client)).toContain("403");
  await expect.poll(() => open.size).toBe(0);
});

test("a tunnel that waits for the next proxy ends with its client", async () => {
  const next = await listen((socket) => socket.resume());
  const { send, open } = await startProxy({ env: { HTTPS_PROXY: next.host } });
  const client = send("CONNECT a.invalid:443");
  await expect.poll(() => next.open.size).toBe(1);
  client.destroy();
  await expect.poll(() => [open.size, next.open.size]).toEqual([0, 0]);
});

test("each address of this machine counts as this machine", () => {
  const own = Object.values(networkInterfaces()).flatMap((list) => list.map(({ address }) => address));
  expect([...own, "::ffff:127.0.0.1", "fe80::1"].filter((address) => !isThisMachine(address))).toEqual([]);
  expect(isThisMachine("203.0.113.7")).toBe(false);
});
