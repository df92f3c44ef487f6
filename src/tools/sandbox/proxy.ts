import { lookup } from "node:dns/promises";
import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  request,
  type Server,
  type ServerResponse,
} from "node:http";
import { request as secureRequest } from "node:https";
import { BlockList, connect, isIP, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Duplex } from "node:stream";
import { isLocalName } from "../../config/allow-hosts.ts";
import type { Environment } from "../../config/places.ts";
import { proxyFor } from "../../config/proxy.ts";
import { isRefusal, messageOf, Refusal } from "../../protocol/refusal.ts";
import { join } from "./join.ts";

export interface ProxyOptions {
  /** The host's own, which may name a further proxy. */
  env: Environment;
  /** Refuses if the sandbox may not reach this host. The signal says that the client has given up. */
  admit(url: URL, signal: AbortSignal): Promise<void>;
  /** Hears of each refusal. */
  refused(reason: string): void;
}

const ONE_HOP = ["proxy-connection", "proxy-authorization", "connection", "keep-alive"];

/** The sandbox's one way to the network: HTTP's absolute requests, and CONNECT for all else. */
export function createProxy(options: ProxyOptions): Server {
  // A request may wait for the user for any time.
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(incoming, response, options).catch((error) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(statusOf(error), { "content-type": "text/plain" }).end(`${messageOf(error)}\n`);
    });
  });
  server.on("connect", ({ url = "" }, client, head) => {
    client.on("error", () => {});
    tunnel(url, client, head, options).catch((error) =>
      // Unread bytes would keep the connection from ever closing.
      client.resume().end(`HTTP/1.1 ${statusOf(error)} Not reached from Segue's sandbox\r\n\r\n`),
    );
  });

  return server;
}

function statusOf(error: unknown): number {
  return isRefusal(error, "denied") ? 403 : 502;
}

async function forward(incoming: IncomingMessage, response: ServerResponse, options: ProxyOptions): Promise<void> {
  const url = new URL(incoming.url ?? "");
  if (url.protocol !== "http:") throw new Error("Only http is forwarded. Use CONNECT for others.");
  const far = await whileWanted(incoming.socket, (gone) => reach(url, gone, options));
  const kept = Object.entries(incoming.headers).filter(([name]) => !ONE_HOP.includes(name));
  // The Host header picks the site at a shared address, so it must be the one that was admitted.
  const headers = { ...Object.fromEntries(kept), host: url.host };
  const sent = { method: incoming.method, headers };
  const outgoing =
    far instanceof URL
      ? through(far, { ...sent, path: url.href })
      : request({ ...sent, path: url.pathname + url.search, createConnection: () => far });
  response.on("close", () => outgoing.destroy());
  incoming.pipe(outgoing).on("error", () => response.headersSent && response.destroy());
  const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
  const answered = Object.entries(answer.headers).filter(([name]) => !ONE_HOP.includes(name));
  response.writeHead(answer.statusCode ?? 502, Object.fromEntries(answered));
  answer.on("error", () => response.destroy()).pipe(response);
}

async function tunnel(authority: string, client: Duplex, head: Buffer, options: ProxyOptions): Promise<void> {
  const url = new URL(`https://${authority}`);
  let far = await whileWanted(client, (gone) => reach(url, gone, options));
  if (far instanceof URL) {
    const path = `${url.hostname}:${portOf(url)}`;
    const asking = through(far, { method: "CONNECT", path, headers: { host: path } }).end();
    const answered = whileWanted(client, (gone) => {
      gone.addEventListener("abort", () => asking.destroy());
      return once(asking, "connect");
    });
    const [{ statusCode }, socket, early] = (await answered) as [IncomingMessage, Socket, Buffer];
    if (statusCode !== 200) throw new Error(`The next proxy answered ${statusCode}.`, { cause: socket.destroy() });
    socket.unshift(early);
    far = socket;
  }
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  far.write(head);
  if (client.destroyed) far.destroy();
  else join(client, far);
}

/** Gives the work a signal which says that the client has given up. */
async function whileWanted<Result>(client: Duplex, work: (gone: AbortSignal) => Promise<Result>): Promise<Result> {
  const gone = new AbortController();
  const giveUp = (): void => gone.abort();
  client.on("close", giveUp).on("end", giveUp);
  try {
    return await work(gone.signal);
  } finally {
    client.off("close", giveUp).off("end", giveUp);
  }
}

/** A connection to the host, or the address of the proxy that makes those here. */
async function reach(url: URL, gone: AbortSignal, { env, admit, refused }: ProxyOptions): Promise<Socket | URL> {
  try {
    // First, since even a lookup of its name would carry data out.
    await admit(url, gone);
    gone.throwIfAborted();
    const next = proxyFor(url, (name) => env[name]);
    if (next) return new URL(next);
    const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true });
    if (!isLocalName(url.hostname) && !isIP(url.hostname) && addresses.some(({ address }) => isThisMachine(address)))
      throw new Refusal(
        "denied",
        `${url.hostname} leads to this machine or its link-local network. To reach that, use its address.`,
      );
    gone.throwIfAborted();
    const far = connect({
      signal: gone,
      host: "checked",
      port: portOf(url),
      allowHalfOpen: true,
      autoSelectFamily: true,
      lookup: (_name, _how, found) => found(null, addresses),
    });
    await once(far, "connect");
    return far;
  } catch (error) {
    if (isRefusal(error, "denied")) refused(error.message);
    throw error;
  }
}

function through(proxy: URL, sent: { method?: string; path: string; headers: object }): ClientRequest {
  const login = proxy.username && `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const headers = {
    ...sent.headers,
    ...(login && { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` }),
  };
  return (proxy.protocol === "https:" ? secureRequest : request)(proxy.origin, { ...sent, headers, agent: false });
}

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

export function isThisMachine(address: string): boolean {
  const near = new BlockList();
  for (const [network, bits] of [
    ["127.0.0.0", 8],
    ["0.0.0.0", 8],
    ["169.254.0.0", 16],
  ] as const)
    near.addSubnet(network, bits);
  for (const [network, bits] of [
    ["::", 127],
    ["fe80::", 10],
  ] as const)
    near.addSubnet(network, bits, "ipv6");
  const familyOf = (each: string): "ipv4" | "ipv6" => (isIP(each) === 6 ? "ipv6" : "ipv4");
  for (const own of Object.values(networkInterfaces()).flatMap((list) => list ?? []))
    near.addAddress(own.address, familyOf(own.address));
  return near.check(address, familyOf(address));
}
