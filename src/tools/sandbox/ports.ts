import { createServer, type Server, type Socket } from "node:net";

const MOST_PORTS = 32;
/** Lower ports are the system's. */
const FIRST_PORT = 1024;

export interface PortsOptions {
  /** Ports that confined work must not answer on, such as that of Segue's server. */
  reserved(): number[];
  carry(client: Socket, port: number): void;
  tell(text: string): void;
}

/** Answers on the machine's loopback for the ports that are listened on in the sandbox. */
export class Ports {
  readonly #options: PortsOptions;
  readonly #open = new Map<number, Server[]>();

  constructor(options: PortsOptions) {
    this.#options = options;
  }

  follow(listening: number[]): void {
    for (const [port, servers] of this.#open) {
      if (listening.includes(port)) continue;
      for (const server of servers) server.close();
      this.#open.delete(port);
    }
    for (const port of listening) {
      const isFit = Number.isInteger(port) && port >= FIRST_PORT && port < 2 ** 16;
      if (isFit && !this.#open.has(port) && this.#open.size < MOST_PORTS) this.#open.set(port, this.#listen(port));
    }
  }

  #listen(port: number): Server[] {
    const { reserved, carry, tell } = this.#options;
    const taken = (): void =>
      tell(`Port ${port} is in use outside the sandbox, so the server on it inside cannot be reached from there.`);
    if (reserved().includes(port)) {
      taken();
      return [];
    }
    const serve = (): Server =>
      createServer({ allowHalfOpen: true, pauseOnConnect: true }, (client) => carry(client, port)).unref();
    const [v4, v6] = [serve(), serve()];
    // Were only ::1 ours, it would take a browser's `localhost` away from the program that has the port.
    v4.on("error", taken).listen(port, "127.0.0.1", () => v6.on("error", () => {}).listen(port, "::1"));
    return [v4, v6];
  }
}
