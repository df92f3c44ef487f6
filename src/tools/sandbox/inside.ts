import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { type AddressInfo, connect, createServer, Socket } from "node:net";
import { dirname } from "node:path";
import type { Duplex } from "node:stream";
import { readBounded } from "../../config/read.ts";
import { lineChannel } from "../../protocol/lines.ts";
import { Peer } from "../../protocol/peer.ts";
import { exitCodeOf } from "../exit-code.ts";
import { writeWhole } from "../files/write.ts";
import { join } from "./join.ts";
import type { Ended, Orders } from "./orders.ts";

/**
 * The one program that the sandbox is started with. It starts all others, so that they share its view of the disk, its
 * processes and its ports, and it carries connections in and out. The host speaks to it on descriptor 3.
 */
export function serveHost(): void {
  // Out of the way of `pkill node`.
  process.title = "segue-sandbox";
  let door = "";
  let proxyPort = 0;
  const stream = (id: string): Socket => {
    const socket = connect({ path: door, allowHalfOpen: true });
    socket.write(id);
    return socket;
  };

  const orders: Orders = {
    async begin({ proxy, links, ...order }) {
      door = order.door;
      for (const [target, path] of links.filter(([target]) => existsSync(target))) link(target, path);
      const server = createServer({ allowHalfOpen: true }, (client) =>
        join(client, connect({ path: proxy, allowHalfOpen: true })),
      );
      await once(server.listen(0, "127.0.0.1"), "listening");
      proxyPort = (server.address() as AddressInfo).port;
      return { proxyPort };
    },
    async start({ command, args, cwd, env, output, channel }) {
      const child = spawn(command, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "ignore", "pipe"] });
      await once(child, "spawn");
      child.stdout?.pipe(stream(output).resume()).on("error", () => child.stdout?.destroy());
      join(child.stdio[3] as Duplex, stream(channel));
      child.on("exit", (status, signal) =>
        peer.notify("ended", { output, code: exitCodeOf(status, signal) } satisfies Ended),
      );
      return { pid: child.pid ?? 0 };
    },
    write: ({ path, text }) => writeWhole(path, text),
    ports: () => [...listeners().keys()].filter((port) => port !== proxyPort),
    connect({ port, stream: id }) {
      join(stream(id), connect({ port, host: listeners().get(port) ?? "127.0.0.1", allowHalfOpen: true }));
    },
  };
  const peer: Peer = new Peer(lineChannel(new Socket({ fd: 3 })), {
    request: (method, order) => orders[method as keyof Orders](order as never),
    close: () => process.exit(0),
  });
}

function link(target: string, path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    symlinkSync(target, path);
  } catch {
    // The program that wants it then goes by its defaults.
  }
}

/** Each port that is listened on, with a loopback address that reaches it. */
function listeners(): Map<number, string> {
  const inTable = (table: string, address: string): [number, string][] => {
    const text = existsSync(table) ? readBounded(table).toString() : "";
    return [...text.matchAll(/^ *\d+: \w+:(\w+) \w+:\w+ 0A /gm)].map(([, port = ""]) => [
      Number.parseInt(port, 16),
      address,
    ]);
  };
  return new Map([...inTable("/proc/net/tcp6", "::1"), ...inTable("/proc/net/tcp", "127.0.0.1")]);
}
